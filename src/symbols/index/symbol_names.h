#pragma once

#include "symbols/elf/binary_parts.h"
#include "symbols/index/name_index_builder.h"

namespace pilotlight::symbols {

// Adds the names of the binary's symbols and PLT stubs in `piece`, each for no more than its own
// code, but not of those in the ascending ranges that are `named` already.
void AddSymbolNames(BinaryParts& binary, AddressRange piece, std::span<const AddressRange> named,
                    NameIndexBuilder& index);

}  // namespace pilotlight::symbols
