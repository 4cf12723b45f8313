#pragma once

#include "reports/findings/search.h"

namespace pilotlight {

// Adds a stall for each callback that has kept an event loop from turning.
Result<> FindBlockedLoops(const Search& search);

}  // namespace pilotlight
