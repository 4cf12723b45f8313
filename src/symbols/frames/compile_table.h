#pragma once

#include <string>

#include "symbols/elf/binary_parts.h"

namespace pilotlight::symbols {

// The bytes of the binary's UnwindTable, from every source that it has.
std::string CompileUnwindTable(BinaryParts& binary);

}  // namespace pilotlight::symbols
