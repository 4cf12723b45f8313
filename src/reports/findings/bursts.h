#pragma once

#include <string>
#include <vector>

#include "analysis/statistics/peaks.h"
#include "reports/findings/windows.h"

namespace pilotlight {

// A stretch in which one of a service's functions took several times its usual amount.
struct Burst {
  std::string function;
  TimeRange range;
  Peak peak;
  bool is_ongoing = false;
  // The service's CPU time in cores; during the burst, without the function's own.
  struct Load {
    double before = 0;
    double just_before = 0;
    double usual = 0;
    double during = 0;
    double rest_before = 0;  // Also without the function's.
    double after = kUnknown;
  } load;
  double service_usual = 0;  // Of the type, in so long a stretch.
};

MinExcess MinExcessOf(const ProfileType& type, Duration step, Duration context);

// Those within `context`, which picks one service. Each function is held against its own history,
// so that one job's bursts do not hide another function's.
Result<std::vector<Burst>> FindBursts(Querier& querier, const Selection& context, Duration step);

}  // namespace pilotlight
