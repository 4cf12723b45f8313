#pragma once

// What `perf script` prints, with any choice of the usual fields.

#include <string_view>

#include "formats/importer.h"

namespace pilotlight {

bool IsPerfScript(std::string_view text);
Result<> ReadPerfScript(std::string_view text, Importer& importer);

}  // namespace pilotlight
