#pragma once

#include "formats/write.h"

namespace pilotlight {

// A flame graph in one SVG file. It is a whole picture without its script, which adds zooming and
// search in a browser. Each frame's <title> has its full name and its value.
Result<Exported> WriteFlameGraph(const Profile& profile, const WriteOptions& options);

}  // namespace pilotlight
