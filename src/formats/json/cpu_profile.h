#pragma once

// V8's .cpuprofile, from Node.js, Deno and Chrome, as a list of nodes or the older tree.

#include <string_view>

#include "formats/importer.h"

namespace pilotlight {

bool IsCpuProfile(std::string_view text);
Result<> ReadCpuProfile(std::string_view text, Importer& importer);

}  // namespace pilotlight
