#include "runtimes/python/line_table.h"

#include <algorithm>

namespace pilotlight::python {
namespace {

// Six bits a byte, lowest first; then the lowest bit is the sign.
std::int64_t SignedVarint(std::string_view bytes) {
  constexpr std::size_t kLongest = 6;
  std::uint64_t value = 0;
  for (std::size_t index = 0; index < std::min(bytes.size(), kLongest); ++index) {
    value |= static_cast<std::uint64_t>(bytes[index] & 0x3f) << 6 * index;
    if ((bytes[index] & 0x40) == 0) break;
  }
  const auto magnitude = static_cast<std::int64_t>(value >> 1);
  return (value & 1) != 0 ? -magnitude : magnitude;
}

}  // namespace

LineTable LineTable::Decode(std::uint64_t minor, std::string_view bytes, std::uint32_t first_line) {
  LineTable table;
  if (minor <= 9) table.DecodeLnotab(bytes, first_line);
  if (minor == 10) table.DecodeRanges(bytes, first_line);
  if (minor >= 11) table.DecodeLocations(bytes, first_line);
  table.runs_.shrink_to_fit();
  return table;
}

std::uint32_t LineTable::LineAt(std::uint32_t offset) const {
  const auto run = std::ranges::upper_bound(runs_, offset, {}, &Run::end);
  return run == runs_.end() ? 0 : run->line;
}

void LineTable::Append(std::uint32_t length, std::int64_t line) {
  if (length == 0) return;
  const std::uint32_t valid = line > 0 && line <= INT32_MAX ? line : 0;
  const std::uint32_t start = runs_.empty() ? 0 : runs_.back().end;
  if (runs_.empty() || runs_.back().line != valid) runs_.push_back({start, valid});
  runs_.back().end += length;
}

// Pairs of how long the line lasts, and how far it is to the next. The last has no end.
void LineTable::DecodeLnotab(std::string_view bytes, std::int64_t line) {
  for (; bytes.size() >= 2; bytes.remove_prefix(2)) {
    Append(static_cast<std::uint8_t>(bytes[0]), line);
    line += static_cast<std::int8_t>(bytes[1]);
  }
  Append(INT32_MAX, line);
}

// Pairs of how long a line lasts, and how far it is from the one before.
void LineTable::DecodeRanges(std::string_view bytes, std::int64_t line) {
  for (; bytes.size() >= 2; bytes.remove_prefix(2)) {
    const bool has_line = bytes[1] != '\x80';
    if (has_line) line += static_cast<std::int8_t>(bytes[1]);
    Append(static_cast<std::uint8_t>(bytes[0]), has_line ? line : 0);
  }
}

// Only an entry's first byte has its top bit set. It has four bits of form, and three of the
// number of two-byte instructions less one. The other bytes are mostly columns.
void LineTable::DecodeLocations(std::string_view bytes, std::int64_t line) {
  enum Form { kSameLine = 10, kTwoLinesOn = 12, kNoColumns = 13, kLong = 14, kNoLine = 15 };
  for (; !bytes.empty(); bytes.remove_prefix(1)) {
    const auto first = static_cast<std::uint8_t>(bytes.front());
    if (first < 0x80) continue;
    const int form = first >> 3 & 0xf;
    if (form >= kSameLine && form <= kTwoLinesOn) line += form - kSameLine;
    if (form == kNoColumns || form == kLong) line += SignedVarint(bytes.substr(1));
    Append(2 * ((first & 7) + 1), form == kNoLine ? 0 : line);
  }
}

}  // namespace pilotlight::python
