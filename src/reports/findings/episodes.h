#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "query/moments.h"
#include "reports/findings/search.h"

namespace pilotlight {

// What one series of waits amounted to in a stretch of some seconds.
struct Stretch {
  double threads = 0;   // That waited, on average.
  double cores = 0;     // That the service used meanwhile.
  double runnable = 0;  // Its threads that waited for a CPU.
  double seconds = 0;
  double steadiness = 0;  // The share of the stretch's blocks in which anybody waited.
};

// When waits were bad, for each combination of the values of `names`, which begin with
// ServiceLabels. A bad minute counts as much in a month as in an hour.
Result<std::map<LabelValues, Moments>> FindEpisodes(
    const Search& search, const std::vector<std::string>& names,
    const std::function<bool(const LabelValues&, const Stretch&)>& is_bad);

}  // namespace pilotlight
