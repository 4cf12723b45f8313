#pragma once

#include <memory>
#include <string>

#include "symbols/elf/binary_parts.h"
#include "symbols/piece_id.h"

namespace pilotlight::symbols {

// All that a worker does: makes the pieces of one binary. What is damaged in it is left out.
class PieceBuilder {
 public:
  PieceBuilder(std::unique_ptr<ElfFile> file, FileOpener open);
  ~PieceBuilder();

  std::string Build(PieceId piece);

 private:
  std::string BuildIdentity();

  BinaryParts binary_;
};

}  // namespace pilotlight::symbols
