#pragma once

#include <string_view>

#include "base/result.h"
#include "profile/source.h"

namespace pilotlight {

// Prints one screen about a finished recording to standard error: its top functions, how far they
// can be trusted, where wall time went, and what to run next. `path` is how the user names it.
Result<> PrintSummary(Source& source, std::string_view path);

}  // namespace pilotlight
