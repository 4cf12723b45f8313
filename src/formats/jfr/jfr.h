#pragma once

// Java Flight Recorder files, from the JDK (11 and later, and 8u262) and from async-profiler.

#include <string_view>

#include "formats/importer.h"

namespace pilotlight {

bool IsJfr(std::string_view bytes);
Result<> ReadJfr(std::string_view bytes, Importer& importer);

}  // namespace pilotlight
