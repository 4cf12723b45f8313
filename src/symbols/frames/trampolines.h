#pragma once

#include <string_view>
#include <vector>

#include "symbols/elf/elf_file.h"

namespace pilotlight::symbols {

// The code within `range` through which signal handlers return: it calls rt_sigreturn.
std::vector<AddressRange> FindSignalTrampolines(const ElfFile& file, AddressRange range);

}  // namespace pilotlight::symbols
