#pragma once

#include <memory>
#include <optional>
#include <string>

#include "symbols/artifact_id.h"
#include "symbols/dwarf/unit_groups.h"
#include "symbols/elf/binary_parts.h"

namespace pilotlight::symbols {

// All that a worker does: makes the artifacts of one binary. What is damaged in it is left out.
class ArtifactBuilder {
 public:
  ArtifactBuilder(std::unique_ptr<ElfFile> file, FileOpener open);

  std::string Build(ArtifactId artifact);

 private:
  std::string BuildImageHeader();
  std::string BuildSymbols(AddressRange piece);
  UnitGroups& Units();

  BinaryParts binary_;
  std::optional<UnitGroups> units_;
};

}  // namespace pilotlight::symbols
