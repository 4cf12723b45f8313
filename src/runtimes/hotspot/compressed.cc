#include "runtimes/hotspot/compressed.h"

#include <algorithm>

namespace pilotlight::hotspot {

std::optional<std::uint8_t> CompressedStream::Byte() {
  if (bytes_.empty()) return std::nullopt;
  const auto byte = static_cast<std::uint8_t>(bytes_.front());
  bytes_.remove_prefix(1);
  return byte;
}

std::optional<std::uint32_t> CompressedStream::Unsigned() {
  constexpr std::uint32_t kFirstContinued = 192;
  std::uint32_t sum = 0;
  for (int position = 0; position < 5; ++position) {
    const auto byte = Byte();
    if (!byte || *byte < excluded_) return std::nullopt;
    sum += (*byte - excluded_) << 6 * position;
    if (*byte < kFirstContinued) break;
  }
  return sum;
}

std::optional<std::int32_t> CompressedStream::Signed() {
  const auto folded = Unsigned();
  if (!folded) return std::nullopt;
  return static_cast<std::int32_t>(*folded >> 1 ^ -(*folded & 1));
}

// Most rows are one byte, with five bits to add to the index and three to add to the line.
LineTable::LineTable(CompressedStream stream) {
  constexpr std::uint8_t kLongRow = 0xff;
  constexpr std::size_t kMaxRows = 1 << 16;
  std::uint32_t index = 0;
  std::uint32_t line = 0;
  while (rows_.size() < kMaxRows) {
    const std::uint8_t byte = stream.Byte().value_or(0);
    if (byte == 0) break;
    const std::optional<std::int32_t> bytecodes = byte == kLongRow ? stream.Signed() : byte >> 3;
    const std::optional<std::int32_t> lines = byte == kLongRow ? stream.Signed() : byte & 7;
    if (!bytecodes || !lines) break;
    index += *bytecodes;
    line += *lines;
    rows_.push_back({static_cast<std::uint16_t>(index), static_cast<std::uint16_t>(line)});
  }
  std::ranges::stable_sort(rows_, {}, &Row::bytecode_index);
}

std::uint32_t LineTable::LineAt(std::uint32_t bytecode_index) const {
  const auto after = std::ranges::upper_bound(rows_, bytecode_index, {}, &Row::bytecode_index);
  return after == rows_.begin() ? 0 : std::prev(after)->line;
}

}  // namespace pilotlight::hotspot
