#include "runtimes/v8/symbolizer.h"

#include "runtimes/runtime.h"

namespace pilotlight::v8 {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kLibrary = "[javascript]";
constexpr std::size_t kBytesPerEntry = 96;
constexpr std::size_t kMaxBytes = 8 << 20;  // Whatever one stack asks for.

std::shared_ptr<const ManagedFrame> FrameOf(std::vector<LineText> lines) {
  return std::make_shared<ManagedFrame>(kLibrary, std::move(lines));
}

}  // namespace

Symbolized Symbolizer::NameFunction(FunctionId id, bool unread) {
  const auto function = functions_.Find(id);
  if (!function) return {.unread = true};
  if (!function->script) return {};
  return {.frame = FrameOf({function->LineAt(std::nullopt)}), .unread = unread};
}

Symbolized Symbolizer::NameInterpreted(const RawFrame& raw) {
  const auto function = functions_.Find(raw.function);
  if (!function) return {.unread = true};
  if (!function->script) return {};
  const std::int64_t offset = std::int64_t{raw.detail} + 1 - heap_.layout().bytecode_data;
  return {FrameOf({functions_.LineInBytecode(*function, offset)})};
}

// Null if other code has taken its place since the sample.
Code* Symbolizer::FindCode(const RawFrame& raw, std::uint64_t code_start) {
  Code* code = codes_.Find(raw.address, code_start);
  if (code == nullptr || raw.detail == 0) return code;
  const auto bytes = heap_.memory().Read<V8CodeBytes>(raw.address - kV8CodeBefore);
  return !bytes || V8CodeHash(&*bytes) == raw.detail ? code : nullptr;
}

Symbolized Symbolizer::NameCompiled(const RawFrame& raw, std::uint64_t code_start) {
  if (code_start == 0) return NameFunction(raw.function, /*unread=*/false);
  Code* code = FindCode(raw, code_start);
  if (code == nullptr || !codes_.IsOf(*code, raw.function)) {
    return NameFunction(raw.function, /*unread=*/code == nullptr || !code->is_nameless);
  }
  return {FrameOf(codes_.LinesAt(*code, raw.address))};
}

// Whether it has set the frame pointer, and is not in the few instructions after leaving its frame.
bool Symbolizer::IsInOwnFrame(const Code& code, std::uint64_t address) const {
  constexpr std::size_t kLongestEpilogue = 32;
  const auto before = heap_.memory().Bytes(code.header.start, address - code.header.start);
  constexpr bool kIsX86 = kHostMachine == Machine::kX86;
  if (!before || !before->contains(kIsX86 ? "\x55\x48\x89\xe5"sv : "\xfd\x03\x00\x91"sv))
    return false;
  const std::size_t leave = before->rfind(kIsX86 ? "\x48\x8b\xe5\x5d"sv : "\xbf\x03\x00\x91"sv);
  return leave == std::string::npos || before->size() - leave > kLongestEpilogue;
}

Symbolized Symbolizer::NameLeaf(const RawFrame& raw, std::uint64_t code_start, Instant sampled) {
  Code* code = FindCode(raw, code_start);
  if (code == nullptr) {
    auto wasm = wasm_.FrameAt(raw.address);  // Its leaves have no frame that would say so.
    return {.frame = wasm, .is_sampled_function = false, .unread = !wasm};
  }
  if (codes_.IsOf(*code, raw.function)) return {FrameOf(codes_.LinesAt(*code, raw.address))};
  if (code->is_nameless && IsInOwnFrame(*code, raw.address)) {
    return NameFunction(raw.function, /*unread=*/false);
  }
  // It has no frame yet, or no more. It is what ran if it was there before, and still is.
  if (!code->function || code->first_seen > sampled || !heap_.memory().Read<char>(raw.address)) {
    return {.is_sampled_function = false};
  }
  return {.frame = FrameOf(codes_.LinesAt(*code, raw.address)), .is_sampled_function = false};
}

Symbolized Symbolizer::NameWasm(const RawFrame& raw) {
  static const auto unnamed = FrameOf({{.function = "(wasm)"}});
  wasm_.AddInstance(raw.function.shared);
  const auto frame = wasm_.FrameAt(raw.address);
  return {.frame = frame ? frame : unnamed, .unread = !frame};
}

Symbolized Symbolizer::Name(const RawFrame& raw, std::uint64_t code_start, Instant sampled) {
  static const Symbolized regexp{FrameOf({{.function = "(regexp)"}})};
  if (raw.kind == kV8Wasm) return code_start != 0 ? NameWasm(raw) : Symbolized{};
  if (raw.kind == kV8Regexp) return code_start != 0 ? regexp : Symbolized{};
  if (raw.kind == kV8Other || raw.kind == kV8Full) return {};
  if (raw.kind == kV8Leaf && code_start == 0) return {.is_sampled_function = false};
  if (const auto known = named_.find(raw); known != named_.end()) return known->second;
  if (bytes_ > kMaxBytes) return {.unread = true};

  Symbolized named = raw.kind == kV8Interpreted ? NameInterpreted(raw)
                     : raw.kind == kV8Compiled  ? NameCompiled(raw, code_start)
                                                : NameLeaf(raw, code_start, sampled);
  // A failed read may work the next time, but searching for code that is gone is costly. And the
  // raw frame of a leaf without a frame could be that of a later function with the same
  // instructions.
  const bool is_lasting = raw.kind == kV8Leaf ? named.is_sampled_function || named.unread
                                              : named.frame || !named.unread;
  if (is_lasting) {
    bytes_ += kBytesPerEntry + (named.frame ? BytesOf(*named.frame) : 0);
    named_.emplace(raw, named);
  }
  return named;
}

void Symbolizer::Clear() {
  named_.clear();
  bytes_ = 0;
}

}  // namespace pilotlight::v8
