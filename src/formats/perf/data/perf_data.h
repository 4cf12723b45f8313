#pragma once

// What `perf record` writes, to a file or a pipe, compressed or not. Stacks come from its frame
// pointer chains, or are walked from its copies of the stack. Names come from the binaries on this
// machine, if they are still the ones that were recorded.

#include <string_view>

#include "formats/importer.h"

namespace pilotlight {

bool IsPerfData(std::string_view bytes);
Result<> ReadPerfData(std::string_view bytes, Importer& importer);

}  // namespace pilotlight
