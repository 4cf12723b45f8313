#include "runtimes/v8/v8_runtime.h"

#include <algorithm>
#include <vector>

#include "runtimes/v8/stack_copy_reader.h"
#include "runtimes/v8/symbolizer.h"

namespace pilotlight::v8 {
namespace {

// Frames are quickly made again from the tables, and those from the process.
constexpr std::size_t kMaxFrameBytes = 3 << 20;
constexpr std::size_t kMaxTableBytes = 6 << 20;

// Whether the native walk left it by the frame pointer, and so perhaps missed its caller.
bool IsTableless(const Space& space, RuntimeAddress address) {
  const Space::Mapping* mapping = space.Find(address);
  if (mapping == nullptr || !mapping->file) return true;
  const CodeFile& file = *mapping->file;
  const auto elf = file.ToElfAddress(mapping->ToFileOffset(address));
  return !elf || file.image->table.RuleAt(*elf).kind == kUnwindNone;
}

class V8Runtime final : public Runtime {
 public:
  V8Runtime(Layout layout, RuntimeHost& host)
      : host_(host), heap_(host.memory(), std::move(layout)) {}

  std::string_view name() const override { return heap_.layout().name; }
  void MergeFrames(const RuntimeSample& sample) override;

  std::size_t CacheBytes() const override {
    return symbolizer_.MemoryBytes() + TableBytes() + wasm_.MemoryBytes() +
           functions_.SourceMapBytes();
  }
  void DropCaches() override {
    symbolizer_.Clear();
    codes_.Clear();
    functions_.Clear();
    functions_.ClearSourceMaps();
    wasm_.Clear();
  }

 private:
  // What is known of one native frame. Only a leaf has an enclosing frame.
  struct Slot {
    RawFrame raw;
    RawFrame enclosing;
    bool is_from_reader = false;
  };

  void MatchRawFrames(const RuntimeSample& sample);
  void FillGaps(const RuntimeSample& sample);
  void PlaceCaller(const RuntimeSample& sample, std::uint32_t depth, const RawFrame& raw);
  void PlaceLeaf(const RuntimeSample& sample, std::uint32_t depth, const Slot& slot);
  Symbolized Name(const RuntimeSample& sample, const RawFrame& raw);
  std::size_t TableBytes() const { return functions_.MemoryBytes() + codes_.MemoryBytes(); }
  void Trim();

  RuntimeHost& host_;
  Heap heap_;
  Functions functions_{heap_, host_.pid()};
  Codes codes_{heap_, functions_};
  WasmModules wasm_{heap_};
  Symbolizer symbolizer_{heap_, functions_, codes_, wasm_};
  StackCopyReader copy_reader_{heap_, functions_, codes_};
  std::vector<Slot> slots_;  // By depth, for the sample at hand.
};

// The reader and the native walk meet the same return addresses in the same order.
void V8Runtime::MatchRawFrames(const RuntimeSample& sample) {
  const std::vector<RuntimeAddress>& frames = sample.stack.user;
  slots_.assign(frames.size(), {});
  std::span<const std::uint64_t> words;
  if (const auto& output = sample.managed().reader_output[kReaderV8]) words = *output;
  for (auto next = frames.begin(); !words.empty();) {
    Slot slot{.raw = RawFrame::Take(words), .is_from_reader = true};
    if (slot.raw.kind == kV8Full) sample.managed().unread = true;
    if (slot.raw.kind == kV8Leaf) {
      slot.enclosing = RawFrame::Take(words);
      if (!IsTableless(sample.space, {slot.raw.address})) slot.raw = slot.enclosing;
    }
    const auto found = std::find(next, frames.end(), RuntimeAddress{slot.raw.address});
    if (found == frames.end()) continue;
    slots_[found - frames.begin()] = slot;
    next = found + 1;
  }
}

void V8Runtime::FillGaps(const RuntimeSample& sample) {
  std::span<const std::pair<std::size_t, TablelessFrame>> copied;
  if (sample.stack.rest) copied = sample.stack.rest->tableless_frames;
  std::array<RawFrame, 64> recent{};  // Spares recursion the search.
  for (std::size_t depth = 0; depth < slots_.size(); ++depth) {
    while (!copied.empty() && copied.front().first < depth) copied = copied.subspan(1);
    Slot& slot = slots_[depth];
    const std::uint64_t address = sample.stack.user[depth].value;
    if (slot.is_from_reader) continue;
    const auto is_same_call = [&](const RawFrame& raw) {
      return raw.address == address && raw.kind == kV8Compiled;
    };
    if (AnonymousStart(sample.space, address) != 0) {
      RawFrame& cached = recent.at(address % recent.size());
      if (!is_same_call(cached)) {
        const auto inner = std::span(slots_).first(depth);
        const auto found = std::ranges::find_if(inner, is_same_call, &Slot::raw);
        if (found != inner.end()) cached = found->raw;
      }
      if (is_same_call(cached)) slot.raw = cached;
    }
    if (slot.raw.kind != kV8Other || copied.empty() || copied.front().first != depth) continue;
    const TablelessFrame& frame = copied.front().second;
    if (frame.origin == kFrameInterrupted) {
      std::tie(slot.raw, slot.enclosing) = copy_reader_.OfLeaf(sample, frame);
    } else {
      slot.raw = copy_reader_.OfCaller(sample, frame);
    }
  }
}

Symbolized V8Runtime::Name(const RuntimeSample& sample, const RawFrame& raw) {
  return symbolizer_.Name(raw, AnonymousStart(sample.space, raw.address), sample.time);
}

void V8Runtime::PlaceCaller(const RuntimeSample& sample, std::uint32_t depth, const RawFrame& raw) {
  Symbolized named = Name(sample, raw);
  sample.managed().unread |= named.unread;
  if (!named.frame) return;
  // A builtin can run in a function's frame, such as the one that leaves baseline code.
  const bool is_builtin = raw.kind == kV8Compiled && AnonymousStart(sample.space, raw.address) == 0;
  sample.managed().placements.push_back({depth, std::move(named.frame), is_builtin});
}

void V8Runtime::PlaceLeaf(const RuntimeSample& sample, std::uint32_t depth, const Slot& slot) {
  ManagedStack& managed = sample.managed();
  const RawFrame& enclosing = slot.enclosing;
  if (enclosing.kind == kV8Wasm || enclosing.kind == kV8Regexp) {
    PlaceCaller(sample, depth, {enclosing.kind, slot.raw.address, enclosing.function});
    return;
  }
  RawFrame raw = slot.raw;
  Symbolized leaf = Name(sample, raw);
  if (!leaf.is_sampled_function && enclosing.function.shared != 0 &&
      raw.function != enclosing.function) {
    raw.function = enclosing.function;
    leaf = Name(sample, raw);
  }
  if (leaf.frame) managed.placements.push_back({depth, leaf.frame});
  if (enclosing.kind == kV8Other) return;
  if (leaf.is_sampled_function && raw.function == enclosing.function) return;

  const bool is_anonymous = AnonymousStart(sample.space, slot.raw.address) != 0;
  Symbolized caller = Name(sample, enclosing);
  // Unknown code that a function has called is not JavaScript. Otherwise it may be that function's.
  managed.unread |= caller.unread || (!leaf.frame && is_anonymous && enclosing.address == 0);
  if (caller.frame) managed.placements.push_back({depth, std::move(caller.frame), true});
}

void V8Runtime::MergeFrames(const RuntimeSample& sample) {
  Trim();
  const std::size_t table_bytes = TableBytes();
  MatchRawFrames(sample);
  FillGaps(sample);
  for (std::uint32_t depth = 0; depth < slots_.size(); ++depth) {
    const Slot& slot = slots_[depth];
    if (slot.raw.kind == kV8Leaf) {
      PlaceLeaf(sample, depth, slot);
    } else if (slot.raw.kind != kV8Other) {
      PlaceCaller(sample, depth, slot.raw);
    }
  }
  if (sample.managed().unread) sample.managed().is_reusable = false;
  if (TableBytes() != table_bytes) host_.DrainSoon();
}

void V8Runtime::Trim() {
  if (symbolizer_.MemoryBytes() > kMaxFrameBytes) symbolizer_.Clear();
  if (TableBytes() > kMaxTableBytes) {
    codes_.Clear();
    functions_.Clear();
  }
}

}  // namespace

std::unique_ptr<Runtime> MakeRuntime(Layout layout, RuntimeHost& host) {
  host.Publish(kReaderV8, layout.reader);
  host.DrainSoon();
  return std::make_unique<V8Runtime>(std::move(layout), host);
}

Result<std::unique_ptr<Runtime>> Attach(const LoadedBinary& binary, RuntimeHost& host) {
  if (binary.image == nullptr || !HoldsV8(binary)) return nullptr;
  ASSIGN_OR_RETURN(Layout layout, ReadLayout(binary, host.memory()));
  return MakeRuntime(std::move(layout), host);
}

}  // namespace pilotlight::v8
