#pragma once

// Processes that the kernel killed for want of memory.

#include <map>
#include <span>

#include "reports/findings/leaks/gauges.h"

namespace pilotlight::leaks {

struct Kill {
  Time time;
  double peak = 0;    // Resident bytes.
  Duration within{};  // By so much it may have been earlier.
};
using Kills = std::map<LabelValues, Kill>;  // By process.

Result<Kills> ReadKills(const Search& search, TimeRange range);

// One finding for each service, about its last kill within the search's range.
Result<> ReportKills(const Search& search, std::span<const Gauge> gauges, const Kills& kills);

}  // namespace pilotlight::leaks
