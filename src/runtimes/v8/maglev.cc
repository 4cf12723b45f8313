#include "runtimes/v8/maglev.h"

#include <algorithm>
#include <map>

#include "runtimes/v8/positions.h"

namespace pilotlight::v8 {
namespace {

using Frame = MaglevPoints::Frame;

// In deoptimisation data, counted from its inlining positions.
constexpr std::size_t kEagerCountAfter = 2, kEntriesAfter = 4;

constexpr std::uint8_t kInterpretedOpcodes = 2;  // The first ones.
constexpr std::size_t kMaxOperations = 1 << 14;

struct Entry {
  std::uint64_t bytecode_offset, translation, exit;  // Small integers.
};

struct Operation {
  std::uint8_t opcode = 0;
  std::array<std::uint64_t, 2> operands{};  // The first ones.
};

// The lowest bit is the sign.
std::int32_t Signed(std::uint64_t bits) {
  const auto size = static_cast<std::int32_t>(bits >> 1 & INT32_MAX);
  return (bits & 1) != 0 ? -size : size;
}

// The last opcode repeats some operations of an earlier translation. Those past it are short for
// it.
std::optional<Operation> TakeOperation(std::string_view operand_counts, std::string_view& bytes) {
  if (bytes.empty()) return std::nullopt;
  const auto opcode = static_cast<std::uint8_t>(bytes.front());
  bytes.remove_prefix(1);
  if (opcode >= operand_counts.size()) {
    return Operation{static_cast<std::uint8_t>(operand_counts.size() - 1),
                     {opcode - operand_counts.size()}};
  }
  Operation operation{opcode};
  for (std::size_t index = 0; std::cmp_less(index, operand_counts[opcode] - '0'); ++index) {
    const auto operand = TakeNumber(bytes);
    if (!operand) return std::nullopt;
    if (index < operation.operands.size()) operation.operands.at(index) = *operand;
  }
  return operation;
}

// One translation, starting with the operation that begins it. Empty if it is malformed.
std::vector<Operation> ReadOperations(const Layout& layout, std::string_view translations,
                                      std::size_t start) {
  const auto& format = layout.maglev;
  std::string_view bytes = translations.substr(std::min(start, translations.size()));
  std::vector<Operation> operations;
  while (const auto operation = TakeOperation(format.operand_counts, bytes)) {
    const bool begins = operation->opcode - format.begin_opcode < 2;
    if (begins != operations.empty() || operations.size() == kMaxOperations) break;
    operations.push_back(*operation);
  }
  return operations;
}

std::uint32_t LittleEndian(std::string_view bytes) {
  std::uint32_t number = 0;
  std::memcpy(&number, bytes.data(), std::min(bytes.size(), sizeof number));
  return number;
}

// Calls `add(end, entry)` for each call in the safepoint table that has an entry.
void FindCalls(const Layout& layout, std::string_view table, const auto& add) {
  constexpr std::size_t kHeaderSize = 16;
  if (table.size() < kHeaderSize) return;
  std::uint32_t count = LittleEndian(table.substr(layout.maglev.safepoint_count));
  const std::uint32_t shape = LittleEndian(table.substr(layout.maglev.safepoint_count + 4));
  const std::size_t offset_size = shape >> 4 & 7;
  const std::size_t entry_size = shape >> 7 & 7;
  const std::size_t row_size = 2 * offset_size + entry_size + 1 + (shape >> 1 & 7);
  if ((shape & 1) == 0) return;
  for (table.remove_prefix(kHeaderSize); count-- > 0 && table.size() >= row_size;
       table.remove_prefix(row_size)) {
    const std::uint32_t entry = LittleEndian(table.substr(offset_size, entry_size));
    if (entry != 0) add(LittleEndian(table.substr(0, offset_size)), entry - 1);
  }
}

// Likewise for each conditional jump (0f 8x rel32) to one of `exits`, which lie at the code's end.
void FindChecks(std::string_view code, const std::map<std::uint32_t, std::uint32_t>& exits,
                const auto& add) {
  constexpr std::size_t kJumpSize = 6;
  for (std::size_t at = code.find('\x0f');
       at != std::string_view::npos && at + kJumpSize <= code.size();
       at = code.find('\x0f', at + 1)) {
    if (static_cast<std::uint8_t>(code[at + 1]) >> 4 != 8) continue;
    const auto end = static_cast<std::uint32_t>(at + kJumpSize);
    const auto exit = exits.find(end + LittleEndian(code.substr(at + 2)));
    if (exit != exits.end()) add(end, exit->second);
  }
}

}  // namespace

std::vector<Frame> Translate(const Layout& layout, std::string_view translations,
                             std::size_t start) {
  const std::vector<Operation> own = ReadOperations(layout, translations, start);
  if (own.empty()) return {};
  const auto [distance, frame_count] = own.front().operands;
  if (distance > start) return {};
  std::vector<Operation> basis;
  if (distance != 0) basis = ReadOperations(layout, translations, start - distance);

  std::vector<Frame> frames;
  std::int32_t frames_seen = 0;
  std::size_t position = 1;
  const auto apply = [&](const Operation& operation) {
    ++position;
    if (operation.opcode < layout.maglev.frame_opcodes) ++frames_seen;
    if (operation.opcode >= kInterpretedOpcodes) return;
    frames.push_back({Signed(operation.operands[1]), Signed(operation.operands[0])});
  };
  for (const Operation& operation : std::span(own).subspan(1)) {
    if (operation.opcode + 1U != layout.maglev.operand_counts.size()) {
      apply(operation);
      continue;
    }
    for (std::uint64_t left = operation.operands[0]; left > 0; --left) {
      if (position >= basis.size()) return {};
      apply(basis[position]);
    }
  }
  return frames_seen == Signed(frame_count) ? frames : std::vector<Frame>{};
}

std::optional<MaglevPoints> MaglevPoints::Read(Heap& heap, const Object& data, std::uint64_t start,
                                               std::uint32_t size, std::uint32_t metadata_size) {
  const Layout& layout = heap.layout();
  if (layout.maglev.operand_counts.empty()) return MaglevPoints{};
  const std::size_t first = layout.deoptimization_index.inlinings + kEntriesAfter;
  if (std::cmp_less(data.length(), first)) return std::nullopt;
  const auto eager_count =
      SmallInteger(heap.Element(data, layout.deoptimization_index.inlinings + kEagerCountAfter));
  auto translations = heap.Bytes(heap.Element(data, 0));
  const auto entry_bytes = heap.memory().Bytes(data.pointer - 1 + Object::kElements + 8 * first,
                                               8 * (data.length() - first));
  const auto code = heap.memory().Bytes(start, std::uint64_t{size} + metadata_size);
  if (!eager_count || !translations || !entry_bytes || !code) return std::nullopt;

  std::vector<Entry> entries(entry_bytes->size() / sizeof(Entry));
  std::map<std::uint32_t, std::uint32_t> exits;
  for (std::uint32_t index = 0; index < entries.size(); ++index) {
    std::memcpy(&entries[index], &(*entry_bytes)[index * sizeof(Entry)], sizeof(Entry));
    if (std::cmp_less(index, *eager_count)) exits.emplace(entries[index].exit >> 32, index);
  }
  MaglevPoints read;
  read.translations_ = *std::move(translations);
  const auto add = [&](std::uint32_t end, std::uint32_t entry) {
    if (entry >= entries.size()) return;
    read.points_.push_back({end, static_cast<std::uint32_t>(entries[entry].translation >> 32)});
  };
  FindCalls(layout, std::string_view(*code).substr(size), add);
  FindChecks(std::string_view(*code).substr(0, size), exits, add);
  std::ranges::sort(read.points_, {}, &Point::end);
  return read;
}

std::vector<Frame> MaglevPoints::FramesAt(const Layout& layout, std::uint64_t offset) const {
  const auto next = std::ranges::upper_bound(points_, offset, {}, &Point::end);
  if (next == points_.end()) return {};
  std::vector<Frame> frames = Translate(layout, translations_, next->translation);
  if (next->end == offset + 1) return frames;

  // A frame is in both if it is of the same function, and was called from the same place.
  std::vector<Frame> before;
  if (next != points_.begin())
    before = Translate(layout, translations_, std::prev(next)->translation);
  const auto [ours, theirs] = std::ranges::mismatch(frames, before);
  const bool is_shared =
      ours != frames.end() && theirs != before.end() && ours->literal == theirs->literal;
  frames.resize(std::min<std::size_t>(
      frames.size(), std::max<std::size_t>(1, ours - frames.begin() + (is_shared ? 1 : 0))));
  return frames;
}

}  // namespace pilotlight::v8
