#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "symbols/go/go_table.h"

namespace pilotlight::symbols {

// The addresses of the runtime's variables that go_symbols.h names, from the code that uses them.
// One whose code is not as expected is left out.
std::map<std::string_view, std::uint64_t> FindGoVariables(const ElfFile& file,
                                                          const GoTable& table);

}  // namespace pilotlight::symbols
