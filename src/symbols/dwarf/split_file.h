#pragma once

#include "symbols/dwarf/dwarf_file.h"

namespace pilotlight::symbols {

// The .dwo file of a skeleton unit, in a form that libdw can read. None if it is not found.
UniqueFd OpenSplitFile(const BinaryParts& binary, Dwarf_Die& skeleton);

}  // namespace pilotlight::symbols
