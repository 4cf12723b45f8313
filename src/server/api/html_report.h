#pragma once

#include "formats/write.h"

namespace pilotlight {

// For Export: one HTML file that holds the viewer and the whole profile, and opens offline on the
// flame graph and the table. It holds the web page, which src/formats cannot see.
extern const OutputFormat kHtmlFormat;

}  // namespace pilotlight
