#pragma once

#include <span>

#include "reports/findings/leaks/evidence.h"
#include "reports/findings/leaks/kills.h"
#include "reports/findings/leaks/suspects.h"

namespace pilotlight::leaks {

// The finding for one leak, which shows in each of these processes of one service. `all` are the
// leaks of every kind that were found, which fill a limit together.
Result<Finding> Summarise(const Search& search, std::span<const Leak> same,
                          std::span<const Leak> all, const Survey& survey, const Kills& kills);

}  // namespace pilotlight::leaks
