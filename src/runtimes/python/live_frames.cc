#include "runtimes/python/live_frames.h"

#include <algorithm>

#include "runtimes/python/fingerprint.h"

namespace pilotlight::python {
namespace {

constexpr std::size_t kMaxFrames = 128;
constexpr std::size_t kMaxCodes = 4096;
constexpr std::uint32_t kMaxGuardedSlots = 64;
constexpr std::uint64_t kCodeExceptionTable = 40;
constexpr std::uint64_t kFrameValueStack = 64;  // Up to 3.10.
constexpr std::uint64_t kMethodSelf = 24;       // Of a built-in one and of a class's alike.

// 3.14 has tags in a reference's low bits.
Object Untagged(std::uint64_t reference) { return reference & ~std::uint64_t{kPythonFlags}; }

std::uint64_t FieldAt(std::span<const std::uint64_t> words, std::uint64_t offset) {
  return words[offset / 8] >> offset % 8 * 8;
}

// Six bits a byte, the highest first.
std::uint32_t TakeNumber(std::string_view& bytes) {
  std::uint32_t number = 0;
  for (bool more = true; more && !bytes.empty(); bytes.remove_prefix(1)) {
    number = number << 6 | (bytes.front() & 63);
    more = (bytes.front() & 64) != 0;
  }
  return number;
}

bool IsGenerator(const Objects::Type& type) {
  return type.name == "coroutine" || type.name == "generator" || type.name == "async_generator";
}

// Each has what it stands for as its first field.
bool IsWrapper(const Objects::Type& type) {
  return type.name == "coroutine_wrapper" || type.name == "anext_awaitable" ||
         type.name == "async_generator_asend" || type.name == "async_generator_athrow";
}

}  // namespace

std::string_view LiveFrame::function() const {
  const std::string_view whole = name->lines.front().function;
  return whole.substr(whole.rfind('.') + 1);
}

void LiveFrames::Expire(Instant now) {
  now_ = now;
  objects_.Expire(now);
  if (codes_.size() > kMaxCodes) codes_ = {};
}

LiveFrames::Code* LiveFrames::CodeAt(Object address) {
  if (const auto found = codes_.find(address); found != codes_.end()) {
    if (found->second.checked == now_) return &found->second;
  }
  const PythonLayout& layout = objects_.layout();
  PyView view{};
  objects_.memory().ReadSome(address, {reinterpret_cast<char*>(&view), kPyCodeViewBytes});
  if (objects_.TypeAt(PyWordAt(&view, kPyObjectType)).name != "code") return nullptr;
  Code& code = codes_[address];
  // The digest has only the addresses of its names, so now and then those are read again too.
  if (const std::uint64_t digest = PyCodeDigest(&layout, &view);
      digest != code.digest || now_ - code.read > 1s) {
    if (digest != code.digest) code.handlers.reset();
    code.digest = digest;
    code.fingerprint = FingerprintOf(layout, objects_.memory(), view);
    code.local_count = PyFieldAt(&view, objects_.offsets().code_local_count);
    code.exception_table = PyWordAt(&view, kCodeExceptionTable);
    code.read = now_;
  }
  code.checked = now_;
  return &code;
}

bool LiveFrames::ReadWords(std::uint64_t address, Words& words) const {
  words = {};
  return objects_.memory().ReadSome(address, {reinterpret_cast<char*>(&words), sizeof words}) != 0;
}

LiveFrame LiveFrames::FrameIn(std::uint64_t address, std::span<const std::uint64_t> words) const {
  const PythonLayout& layout = objects_.layout();
  const Object code = Untagged(FieldAt(words, layout.frame_code));
  const std::uint64_t first = layout.frame_locals;
  return {address,
          code,
          static_cast<std::uint32_t>(
              PyInstructionOffset(&layout, FieldAt(words, layout.frame_instruction), code)),
          {FieldAt(words, layout.frame_globals),
           {Untagged(FieldAt(words, first)), Untagged(FieldAt(words, first + 8))}}};
}

// `words` are the generator's. Returns what it awaits, which is on top of its value stack.
Object LiveFrames::AddGenerator(Object generator, Words& words, AwaitChain& chain) {
  const PythonLayout& layout = objects_.layout();
  const ObjectLayout& offsets = objects_.offsets();
  const bool is_inline = layout.minor >= 11;
  std::uint64_t address = generator + offsets.generator_frame;
  if (!is_inline) {
    address = FieldAt(words, offsets.generator_frame);
    chain.has_finished = address == 0;
    if (!ReadWords(address, words)) return 0;
  }
  const auto frame_words = std::span(words).subspan(is_inline ? offsets.generator_frame / 8 : 0);
  const auto state = static_cast<std::int8_t>(FieldAt(words, offsets.generator_state));
  chain.has_finished = layout.minor >= 10 && state > 0;
  if (chain.has_finished) return 0;

  LiveFrame frame = FrameIn(address, frame_words);
  const Code* code = CodeAt(frame.code);
  if (code == nullptr) return 0;
  frame.name = names_.Find({frame.code, code->fingerprint, frame.offset}).value_or(nullptr);
  if (!frame.name) {
    chain.cut = Cut::kUnknownRuntime;
    return 0;
  }
  chain.frames.push_back(frame);

  std::uint64_t top = FieldAt(frame_words, offsets.frame_top);
  const int created = layout.minor >= 13 ? -3 : -2;
  chain.is_suspended =
      layout.minor == 9 ? top != 0 && frame.offset != 0 : state < 0 && state > created;
  if (!chain.is_suspended) return 0;
  if (layout.minor != 9 && layout.minor < 14) {
    const std::uint64_t base =
        is_inline ? address + layout.frame_locals : FieldAt(words, kFrameValueStack);
    top = base + 8 * std::uint64_t{static_cast<std::uint32_t>(top)};
  }
  const std::uint64_t index = (top - 8 - address) / 8;
  return Untagged(index < frame_words.size() ? frame_words[index] : objects_.Word(top - 8));
}

AwaitChain LiveFrames::OfCoroutine(Object coroutine) {
  AwaitChain chain;
  Words words;
  Object next = coroutine;
  for (std::size_t step = 0; next != 0 && ReadWords(next, words); ++step) {
    if (step == kMaxFrames) {
      chain.cut = Cut::kTooDeep;
      break;
    }
    const Objects::Type& type = objects_.TypeAt(words[1]);
    // Older versions of Cython give their own types the same names.
    const bool is_own =
        objects_.layout().minor >= 11
            ? type.item_size != 0
            : IsGenerator(type) && (words[2] == 0 || objects_.TypeOf(words[2]).name == "frame");
    if (IsWrapper(type)) {
      next = words[2];
    } else if (IsGenerator(type) && is_own) {
      next = AddGenerator(next, words, chain);
    } else {
      chain.ends_in_extension = type.name != "_asyncio.FutureIter";
      chain.is_suspended = true;
      break;
    }
  }
  return chain;
}

std::vector<LiveFrame> LiveFrames::OfThread(std::uint64_t thread) const {
  const PythonLayout& layout = objects_.layout();
  std::uint64_t address = objects_.Word(thread + layout.thread_frame);
  if (layout.minor == 11 || layout.minor == 12) {
    address = objects_.Word(address + layout.cframe_frame);
  }
  std::vector<LiveFrame> frames;
  Words words;
  while (address != 0 && frames.size() < kMaxFrames && ReadWords(address, words)) {
    frames.push_back(FrameIn(address, words));
    address = FieldAt(words, layout.frame_previous);
  }
  return frames;
}

// The address and the number of the value stack's slots that an exception here would keep. The
// others may be stale, since a running frame has its stack pointer in a register.
std::pair<std::uint64_t, std::uint32_t> LiveFrames::GuardedSlots(const LiveFrame& frame) {
  const PythonLayout& layout = objects_.layout();
  const ProcessMemory& memory = objects_.memory();
  if (layout.minor <= 10) {
    const std::uint64_t blocks = frame.address + objects_.offsets().frame_blocks;
    const std::uint64_t count = memory.Read<std::uint32_t>(blocks).value_or(0);
    if (count == 0) return {};
    // After the count come three numbers for each block, of which the last is its level.
    return {objects_.Word(frame.address + kFrameValueStack),
            memory.Read<std::uint32_t>(blocks + 4 + 12 * count).value_or(0)};
  }
  Code* code = CodeAt(frame.code);
  if (code == nullptr) return {};
  if (!code->handlers) {
    const std::uint64_t size = objects_.Word(code->exception_table + kPyObjectLength);
    const std::string table =
        memory.Bytes(code->exception_table + kPyBytesData, std::min(size, 4096UL)).value_or("");
    code->handlers.emplace();
    for (std::string_view bytes = table; !bytes.empty();) {
      const std::uint32_t start = 2 * TakeNumber(bytes);
      const std::uint32_t end = start + 2 * TakeNumber(bytes);
      TakeNumber(bytes);  // Where the handler is.
      code->handlers->push_back({start, end, TakeNumber(bytes) / 2});
    }
  }
  for (const Handler& handler : *code->handlers) {
    if (handler.start > frame.offset || frame.offset >= handler.end) continue;
    return {frame.address + layout.frame_locals + 8UL * code->local_count, handler.depth};
  }
  return {};
}

// The statement keeps the manager's bound `__exit__` on the stack; from 3.14 on, the manager too.
bool LiveFrames::IsInsideWith(const LiveFrame& frame, Object manager) {
  const auto [start, count] = GuardedSlots(frame);
  for (std::uint64_t slot = 0; slot < std::min(count, kMaxGuardedSlots); ++slot) {
    const Object value = Untagged(objects_.Word(start + 8 * slot));
    if (value == manager) return true;
    if (value != 0 && objects_.Word(value + kMethodSelf) == manager &&
        objects_.TypeOf(value).name.ends_with("method")) {
      return true;
    }
  }
  return false;
}

}  // namespace pilotlight::python
