#include "capture/runtimes/v8/namer.h"

#include "capture/runtimes/runtime.h"

namespace pilotlight::v8 {
namespace {

constexpr std::string_view kLibrary = "[javascript]";
constexpr std::size_t kBytesPerEntry = 96;
constexpr std::size_t kMostBytes = 8 << 20;  // Whatever one stack asks for.

std::shared_ptr<const ManagedFrame> FrameOf(std::vector<LineText> lines) {
  return std::make_shared<ManagedFrame>(kLibrary, std::move(lines));
}

}  // namespace

Named Namer::NameFunction(FunctionId id, bool unread) {
  const auto function = functions_.Find(id);
  if (!function) return {.unread = true};
  if (!function->script) return {};
  return {.frame = FrameOf({function->LineAt(std::nullopt)}), .unread = unread};
}

Named Namer::NameInterpreted(const Note& note) {
  const auto function = functions_.Find(note.function);
  if (!function) return {.unread = true};
  if (!function->script) return {};
  const std::int64_t offset = std::int64_t{note.detail} + 1 - heap_.layout().bytecode_data;
  return {FrameOf({functions_.LineInBytecode(*function, offset)})};
}

// Null if other code has taken its place since the sample.
Code* Namer::FindCode(const Note& note, std::uint64_t code_start) {
  Code* code = codes_.Find(note.address, code_start);
  if (code == nullptr || note.detail == 0) return code;
  const auto bytes = heap_.memory().Read<V8CodeBytes>(note.address - kV8CodeBefore);
  return !bytes || V8CodePrint(&*bytes) == note.detail ? code : nullptr;
}

Named Namer::NameCompiled(const Note& note, std::uint64_t code_start) {
  if (code_start == 0) return NameFunction(note.function, /*unread=*/false);
  Code* code = FindCode(note, code_start);
  if (code == nullptr || !codes_.IsOf(*code, note.function)) {
    return NameFunction(note.function, /*unread=*/code == nullptr || !code->is_nameless);
  }
  return {FrameOf(codes_.LinesAt(*code, note.address))};
}

// Whether it is past `push %rbp; mov %rsp,%rbp`, and not in the few instructions that follow a
// `mov %rbp,%rsp; pop %rbp`.
bool Namer::IsInOwnFrame(const Code& code, std::uint64_t address) const {
  constexpr std::size_t kLongestEpilogue = 32;
  const auto before = heap_.memory().Bytes(code.header.start, address - code.header.start);
  if (!before || !before->contains("\x55\x48\x89\xe5")) return false;
  const std::size_t leave = before->rfind("\x48\x8b\xe5\x5d");
  return leave == std::string::npos || before->size() - leave > kLongestEpilogue;
}

Named Namer::NameLeaf(const Note& note, std::uint64_t code_start, Instant sampled) {
  Code* code = FindCode(note, code_start);
  if (code == nullptr) return {.is_noted_function = false, .unread = true};
  if (codes_.IsOf(*code, note.function)) return {FrameOf(codes_.LinesAt(*code, note.address))};
  if (code->is_nameless && IsInOwnFrame(*code, note.address)) {
    return NameFunction(note.function, /*unread=*/false);
  }
  // It has no frame yet, or no more. It is what ran if it was there before, and still is.
  if (!code->function || code->first_seen > sampled || !heap_.memory().Read<char>(note.address)) {
    return {.is_noted_function = false};
  }
  return {.frame = FrameOf(codes_.LinesAt(*code, note.address)), .is_noted_function = false};
}

Named Namer::Name(const Note& note, std::uint64_t code_start, Instant sampled) {
  static const Named wasm{FrameOf({{.function = "(wasm)"}})};
  static const Named regexp{FrameOf({{.function = "(regexp)"}})};
  if (note.kind == kV8Wasm) return code_start != 0 ? wasm : Named{};
  if (note.kind == kV8Regexp) return code_start != 0 ? regexp : Named{};
  if (note.kind == kV8Other || note.kind == kV8Full) return {};
  if (note.kind == kV8Leaf && code_start == 0) return {.is_noted_function = false};
  if (const auto known = named_.find(note); known != named_.end()) return known->second;
  if (bytes_ > kMostBytes) return {.unread = true};

  Named named = note.kind == kV8Interpreted ? NameInterpreted(note)
                : note.kind == kV8Compiled  ? NameCompiled(note, code_start)
                                            : NameLeaf(note, code_start, sampled);
  // A failed read may work the next time, but searching for code that is gone is costly. And the
  // note of a leaf without a frame could be that of a later function with the same instructions.
  const bool is_lasting =
      note.kind == kV8Leaf ? named.is_noted_function || named.unread : named.frame || !named.unread;
  if (is_lasting) {
    bytes_ += kBytesPerEntry + (named.frame ? BytesOf(*named.frame) : 0);
    named_.emplace(note, named);
  }
  return named;
}

void Namer::Clear() {
  named_.clear();
  bytes_ = 0;
}

}  // namespace pilotlight::v8
