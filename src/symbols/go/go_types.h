#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "symbols/elf/elf_file.h"

namespace pilotlight::symbols {

// The offsets of the fields that capture reads, by names such as "runtime.g.goid". They come from
// the descriptors in `types`, which a program keeps for reflection and for its collector, so they
// are right for whichever release built it. `release` is 22 for Go 1.22.
std::map<std::string, std::uint64_t> FindGoFields(const ElfFile& file, AddressRange types,
                                                  unsigned release);

}  // namespace pilotlight::symbols
