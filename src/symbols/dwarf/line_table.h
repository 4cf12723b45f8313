#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "symbols/dwarf/dwarf_file.h"
#include "symbols/index/name_index_builder.h"

namespace pilotlight::symbols {

// The source lines of one compilation unit.
class LineTable {
 public:
  struct Row {
    std::uint64_t address = 0;
    TextRef file = 0;  // Zero where a run of code has ended.
    std::uint32_t line = 0;
  };

  LineTable(Dwarf_Die& unit, NameIndexBuilder& index);

  // The row in force at the start, which may begin earlier, then those that begin in the range.
  std::span<const Row> RowsIn(AddressRange range) const;
  // By the number that DW_AT_call_file gives.
  TextRef File(std::uint64_t number);

 private:
  TextRef AddPath(const char* path);

  NameIndexBuilder& index_;
  std::string_view directory_;
  Dwarf_Files* files_ = nullptr;
  std::unordered_map<const char*, TextRef> paths_;
  std::vector<Row> rows_;  // Ascending, from address zero.
};

// Joins `path` to the compiler's directory unless it is absolute, and removes "." and "x/..", so
// that a header has one name in all units.
std::string SourcePath(std::string_view directory, std::string_view path);

}  // namespace pilotlight::symbols
