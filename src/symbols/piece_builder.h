#pragma once

#include <memory>
#include <optional>
#include <string>

#include "symbols/dwarf/unit_groups.h"
#include "symbols/elf/binary_parts.h"
#include "symbols/piece_id.h"

namespace pilotlight::symbols {

// All that a worker does: makes the pieces of one binary. What is damaged in it is left out.
class PieceBuilder {
 public:
  PieceBuilder(std::unique_ptr<ElfFile> file, FileOpener open);

  std::string Build(PieceId piece);

 private:
  std::string BuildIdentity();
  std::string BuildSymbols();
  UnitGroups& Units();

  BinaryParts binary_;
  std::optional<UnitGroups> units_;
};

}  // namespace pilotlight::symbols
