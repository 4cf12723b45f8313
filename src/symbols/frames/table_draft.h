#pragma once

#include <span>
#include <string>
#include <vector>

#include "symbols/elf/elf_file.h"
#include "unwind/table.h"

namespace pilotlight::symbols {

// A binary's unwind table in the making, which knows what code still lacks rows.
class TableDraft {
 public:
  explicit TableDraft(const ElfFile& file) : file_(file) {}

  // Of two functions that overlap, the one added first is kept. One that is not in the file's code
  // is ignored: linkers leave behind the descriptions of functions that they discard.
  void Add(AddressRange function, std::span<const UnwindTable::Row> rows);
  void Add(AddressRange function, const UnwindRule& rule);

  // Yields to every other function, whenever that is added.
  void AddLast(AddressRange function, const UnwindRule& rule) {
    last_.emplace_back(function, rule);
  }

  // The code that no function covers yet, ascending.
  std::vector<AddressRange> Gaps();

  std::string Finish() &&;

 private:
  const ElfFile& file_;
  TableBuilder builder_;
  std::vector<AddressRange> covered_;
  std::vector<std::pair<AddressRange, UnwindRule>> last_;
};

}  // namespace pilotlight::symbols
