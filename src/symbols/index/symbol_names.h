#pragma once

#include "symbols/elf/binary_parts.h"
#include "symbols/index/name_index_builder.h"

namespace pilotlight::symbols {

// Adds the names of the binary's symbols and PLT stubs, each for no more than its own code.
void AddSymbolNames(BinaryParts& binary, NameIndexBuilder& index);

}  // namespace pilotlight::symbols
