#pragma once

#include "formats/write.h"

namespace pilotlight {

// Every format, with `html`: one file that holds the viewer and the whole profile, and opens
// offline on the flame graph and the table. It holds the web page, which src/formats cannot see.
const OutputFormats& AllOutputFormats();

}  // namespace pilotlight
