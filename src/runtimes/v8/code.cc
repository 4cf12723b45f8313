#include "runtimes/v8/code.h"

#include <algorithm>

namespace pilotlight::v8 {
namespace {

constexpr std::size_t kCodeStart = 40;  // In a Code object of every version.
constexpr std::uint64_t kFirstSearch = 4 << 10, kLongestSearch = 128 << 10, kLargestCode = 2 << 20;
constexpr int kMaxFalseStarts = 64;
constexpr std::size_t kMaxInlinings = 1024;
constexpr std::size_t kDeepestInlining = 64;  // The compilers stop at 50.
constexpr std::size_t kBytesPerEntry = 256;
constexpr std::size_t kMaxBytes = 8 << 20;  // Whatever one stack asks for.

// What an InstructionStream starts with.
struct StreamHead {
  std::uint64_t map;
  std::uint64_t code_object;
};

struct InliningPosition {
  std::uint64_t call;
  std::int32_t literal;  // Negative for the outermost function, inlined into itself.
};

}  // namespace

std::optional<Code::Header> Codes::ReadHeader(std::uint64_t start, std::uint64_t code_object) {
  const auto& layout = heap_.layout().code;
  const auto code = heap_.Read(code_object, heap_.layout().type.code);
  if (!code || code->At(kCodeStart) != start) return std::nullopt;
  const std::uint32_t kind = code->At<std::uint32_t>(layout.flags) & 15;
  const std::uint32_t tier =
      kind < layout.baseline_kind ? 0 : std::min(kind - layout.baseline_kind + 1, 3U);
  return Code::Header{.start = start,
                      .size = code->At<std::uint32_t>(layout.size),
                      .metadata_size = code->At<std::uint32_t>(layout.size + 4),
                      .tier = static_cast<Code::Tier>(tier),
                      .data = code->At(layout.data),
                      .table = code->At(layout.table)};
}

// Instructions are aligned and follow their header, so the nearest header below is theirs.
std::optional<Code::Header> Codes::Search(std::uint64_t address, std::uint64_t lowest) {
  const std::uint64_t header = heap_.layout().code.header;
  const std::uint64_t alignment = kHostMachine == Machine::kX86 || header > 32 ? 64 : 32;
  if (header < sizeof(StreamHead) || header > alignment) return std::nullopt;
  lowest = std::max(lowest, address - std::min(address, kLargestCode)) / alignment * alignment;
  std::uint64_t end = address / alignment * alignment;
  int false_starts = 0;
  for (std::uint64_t step = kFirstSearch; end > lowest; step = std::min(4 * step, kLongestSearch)) {
    const std::uint64_t begin = end - std::min(step, end - lowest);
    const auto bytes = heap_.memory().Bytes(begin, end - begin);
    if (!bytes) break;
    for (; end > begin; end -= alignment) {
      StreamHead head{};
      std::memcpy(&head, &(*bytes)[end - header - begin], sizeof head);
      if (V8IsObject(head.map) == 0 || V8IsObject(head.code_object) == 0) continue;
      if (stream_map_ != 0 && head.map != stream_map_) continue;
      if (heap_.TypeOfMap(head.map) == heap_.layout().type.instruction_stream) {
        stream_map_ = head.map;
        const auto found = ReadHeader(end, head.code_object);
        return found && found->Contains(address) ? found : std::nullopt;
      }
      if (++false_starts == kMaxFalseStarts) return std::nullopt;
    }
  }
  return std::nullopt;
}

bool Codes::ReadBaseline(Code& code) {
  const auto data = heap_.Bytecode(code.header.data);
  if (!data) return false;
  auto bytecode =
      heap_.memory().Bytes(data->pointer - 1 + heap_.layout().bytecode_data, data->length());
  if (bytecode && heap_.IsUnmoved(*data)) code.bytecode = *std::move(bytecode);
  return true;
}

bool Codes::ReadOptimized(Code& code) {
  const auto& index = heap_.layout().deoptimization_index;
  const auto find = [&](std::uint64_t shared) {
    const auto id = functions_.Identify(shared);
    return id ? functions_.Find(*id) : nullptr;
  };
  const auto data = heap_.Read(code.header.data);
  if (!data) return false;
  code.is_nameless = data->length() == 0 && code.header.tier == Code::Tier::kMaglev;
  if (code.is_nameless) return true;
  code.function = find(heap_.Element(*data, index.shared));
  const auto positions = heap_.Bytes(heap_.Element(*data, index.inlinings));
  if (!code.function || !positions) return false;
  if (positions->empty()) return true;

  const auto literals = heap_.Read(heap_.Element(*data, index.literals));
  if (!literals || positions->size() > kMaxInlinings * sizeof(InliningPosition)) return false;
  std::map<std::int32_t, std::shared_ptr<Function>> inlined{{-1, code.function}};
  for (std::size_t at = 0; at + sizeof(InliningPosition) <= positions->size();
       at += sizeof(InliningPosition)) {
    InliningPosition position{};
    std::memcpy(&position, &(*positions)[at], sizeof position);
    std::shared_ptr<Function>& function = inlined[position.literal];
    if (!function) function = find(heap_.Element(*literals, position.literal));
    if (!function) return false;
    code.inlinings.push_back({SourcePosition::Unpack(position.call), function, position.literal});
  }
  return heap_.IsUnmoved(*literals) && heap_.IsUnmoved(*data);
}

bool Codes::ReadMaglev(Code& code) {
  if (code.is_nameless) return true;
  const Code::Header& header = code.header;
  const auto data = heap_.Read(header.data);
  if (!data) return false;
  auto points = MaglevPoints::Read(heap_, *data, header.start, header.size, header.metadata_size);
  if (!points || !heap_.IsUnmoved(*data)) return false;
  code.points = *std::move(points);
  functions_.ReadPositions(*code.function);
  for (const Code::Inlining& inlining : code.inlinings)
    functions_.ReadPositions(*inlining.function);
  return true;
}

Code* Codes::Add(const Code::Header& header) {
  if (bytes_ > kMaxBytes) return nullptr;
  Code code{header, Monotonic::now()};
  if (header.tier == Code::Tier::kMaglev) {
    if (!ReadOptimized(code) || !ReadMaglev(code)) return nullptr;
  } else if (header.tier != Code::Tier::kOther) {
    auto table = heap_.Bytes(header.table);
    const bool is_baseline = header.tier == Code::Tier::kBaseline;
    if (!table || !(is_baseline ? ReadBaseline(code) : ReadOptimized(code))) return nullptr;
    code.table = *std::move(table);
  }
  bytes_ += kBytesPerEntry + code.table.size() + code.points.MemoryBytes() + code.bytecode.size() +
            code.inlinings.size() * sizeof(Code::Inlining);
  auto first = by_start_.lower_bound(header.start);
  if (first != by_start_.begin() && std::prev(first)->second.header.Contains(header.start)) --first;
  by_start_.erase(first, by_start_.lower_bound(header.start + header.size));
  return &(by_start_[header.start] = std::move(code));
}

const Code* Codes::LastSeen(std::uint64_t address) const {
  const auto after = by_start_.upper_bound(address);
  if (after == by_start_.begin()) return nullptr;
  const Code& code = std::prev(after)->second;
  return code.header.Contains(address) ? &code : nullptr;
}

// After a collection, like functions can get the very same addresses for all their parts.
bool Codes::HasSameFunction(const Code& code) {
  if (!code.function) return true;
  if (code.header.tier == Code::Tier::kBaseline) return HasBytecodeOf(code, code.function->id);
  const auto data = heap_.Read(code.header.data);
  const std::uint32_t index = heap_.layout().deoptimization_index.shared;
  return data && functions_.Identify(heap_.Element(*data, index)) == code.function->id;
}

bool Codes::HasBytecodeOf(const Code& code, FunctionId id) {
  const auto wanted = functions_.BytecodeOf(id);
  if (!wanted || wanted->pointer == code.header.data) return wanted.has_value();
  const auto own = heap_.Bytecode(code.header.data);
  return own && own->pointer == wanted->pointer;
}

Code* Codes::Find(std::uint64_t address, std::uint64_t lowest) {
  if (const Code* seen = LastSeen(address)) {
    const std::uint64_t start = seen->header.start;
    const auto head = heap_.memory().Read<StreamHead>(start - heap_.layout().code.header);
    if (!head || (head->map == stream_map_ &&
                  ReadHeader(start, head->code_object) == seen->header && HasSameFunction(*seen))) {
      return &by_start_.at(start);
    }
    by_start_.erase(start);
  }
  const auto header = Search(address, lowest);
  return header ? Add(*header) : nullptr;
}

bool Codes::IsOf(Code& code, FunctionId id) {
  if (code.function) return code.function->id == id;
  if (code.header.tier != Code::Tier::kBaseline || !HasBytecodeOf(code, id)) return false;
  code.function = functions_.Find(id);
  if (code.function) functions_.ReadPositions(*code.function);
  return code.function != nullptr;
}

std::vector<LineText> Codes::MaglevLines(const Code& code, std::uint64_t offset) {
  std::vector<LineText> lines;
  for (const auto [literal, bytecode_offset] : code.points.FramesAt(heap_.layout(), offset)) {
    if (lines.size() > kDeepestInlining) break;
    const auto inlining = std::ranges::find(code.inlinings, literal, &Code::Inlining::literal);
    if (!lines.empty() && inlining == code.inlinings.end()) break;
    Function& function = lines.empty() ? *code.function : *inlining->function;
    lines.push_back(functions_.LineInBytecode(function, bytecode_offset));
  }
  if (lines.empty()) lines.push_back(code.function->LineAt(std::nullopt));
  return lines;
}

std::vector<LineText> Codes::LinesAt(const Code& code, std::uint64_t address) {
  const auto offset = static_cast<std::int64_t>(address - code.header.start);
  if (code.header.tier == Code::Tier::kBaseline) {
    const auto in_bytecode =
        FindBytecodeOffset(code.table, code.bytecode, heap_.layout().bytecode_sizes, offset);
    return {in_bytecode ? functions_.LineInBytecode(*code.function, *in_bytecode)
                        : code.function->LineAt(std::nullopt)};
  }
  if (code.header.tier == Code::Tier::kMaglev) return MaglevLines(code, offset);
  std::vector<LineText> lines;
  SourcePosition position = FindPosition(code.table, offset);
  while (position.inlining) {
    if (*position.inlining >= code.inlinings.size() || lines.size() == kDeepestInlining) {
      return {code.function->LineAt(std::nullopt)};
    }
    const Code::Inlining& inlining = code.inlinings[*position.inlining];
    lines.push_back(inlining.function->LineAt(position.character));
    position = inlining.call;
  }
  lines.push_back(code.function->LineAt(position.character));
  std::ranges::reverse(lines);
  return lines;
}

void Codes::Clear() {
  by_start_.clear();
  bytes_ = 0;
}

}  // namespace pilotlight::v8
