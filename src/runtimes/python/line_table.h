#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace pilotlight::python {

// Which source line each instruction of a code object came from.
class LineTable {
 public:
  // `bytes` are the code's co_lnotab or co_linetable in CPython 3.`minor`, and may be anything.
  static LineTable Decode(std::uint64_t minor, std::string_view bytes, std::uint32_t first_line);

  // For the instruction `offset` bytes into the code. Zero if it has no line.
  std::uint32_t LineAt(std::uint32_t offset) const;

  std::size_t bytes() const { return runs_.capacity() * sizeof(Run); }

 private:
  struct Run {
    std::uint32_t end = 0;  // It starts where the one before ends.
    std::uint32_t line = 0;
  };

  void Append(std::uint32_t length, std::int64_t line);
  void DecodeLnotab(std::string_view bytes, std::int64_t line);
  void DecodeRanges(std::string_view bytes, std::int64_t line);
  void DecodeLocations(std::string_view bytes, std::int64_t line);

  std::vector<Run> runs_;
};

}  // namespace pilotlight::python
