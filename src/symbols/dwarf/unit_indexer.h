#pragma once

#include "symbols/dwarf/dwarf_file.h"
#include "symbols/dwarf/function_names.h"
#include "symbols/index/name_index_builder.h"

namespace pilotlight::symbols {

// Adds every function of a compilation unit, with its inlined calls and lines. Code that has only
// lines, such as assembly, is added without a name.
void IndexUnit(const DwarfFile& dwarf, Dwarf_Die unit, FunctionNames& names,
               NameIndexBuilder& index);

}  // namespace pilotlight::symbols
