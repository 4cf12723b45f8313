#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "symbols/elf/binary_parts.h"

namespace pilotlight::symbols {

class DwarfFile;

// A binary's compilation units, in groups that are indexed one at a time: a profile touches few
// units of a large program. The same file always gives the same groups.
class UnitGroups {
 public:
  explicit UnitGroups(BinaryParts& binary);
  ~UnitGroups();

  std::string BuildMap() const;
  // The bytes of a NameIndex.
  std::string BuildIndex(std::uint32_t number);

 private:
  struct Group {
    std::vector<std::uint64_t> units;  // The offsets of their entries.
    std::uint64_t bytes = 0;
  };

  BinaryParts& binary_;
  std::unique_ptr<DwarfFile> dwarf_;
  std::uint64_t bytes_parsed_ = 0;  // Since `dwarf_` was opened.
  std::vector<Group> groups_;
};

}  // namespace pilotlight::symbols
