#pragma once

#include "symbols/elf/binary_parts.h"
#include "symbols/worker.h"

namespace pilotlight::symbols {

// The symbols and sections that the modules in src/runtimes look up. They are extracted here
// because only the sandboxed worker may parse a binary.
Image::RuntimeSymbols FindRuntimeSymbols(BinaryParts& binary);

}  // namespace pilotlight::symbols
