#pragma once

// HotSpot's compressed debug information.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace pilotlight::hotspot {

// Reads numbers in the UNSIGNED5 coding of Pack200. Each is nothing if the bytes end first.
class CompressedStream {
 public:
  CompressedStream(std::string_view bytes, bool excludes_zero_byte)
      : bytes_(bytes), excluded_(excludes_zero_byte ? 1 : 0) {}

  std::optional<std::uint8_t> Byte();
  std::optional<std::uint32_t> Unsigned();
  std::optional<std::int32_t> Signed();

 private:
  std::string_view bytes_;
  std::uint32_t excluded_;
};

// A method's source lines, by bytecode index.
class LineTable {
 public:
  LineTable() = default;
  explicit LineTable(CompressedStream stream);

  // Zero if unknown.
  std::uint32_t LineAt(std::uint32_t bytecode_index) const;
  std::size_t bytes() const { return rows_.size() * sizeof(Row); }

 private:
  struct Row {
    std::uint16_t bytecode_index;
    std::uint16_t line;
  };
  std::vector<Row> rows_;  // Ascending.
};

}  // namespace pilotlight::hotspot
