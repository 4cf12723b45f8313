#pragma once

#include <cstdint>
#include <vector>

#include "symbols/elf/elf_file.h"

namespace pilotlight::symbols {

// One entry of a procedure linkage table, or its header.
struct PltStub {
  struct Depth {
    std::uint64_t from;
    int bytes;  // Pushed since the call, not counting a return address.
  };

  AddressRange range;
  std::uint64_t got_slot = 0;  // Holds the address it jumps to. Zero if it jumps directly.
  std::vector<Depth> depths;   // Ascending, and the first is from the start.
};

// Decodes the instructions, since each linker has its own layout. Unknown stubs are left out.
std::vector<PltStub> FindPltStubs(const ElfFile& file);

}  // namespace pilotlight::symbols
