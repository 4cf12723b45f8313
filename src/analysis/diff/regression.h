#pragma once

// Which of the user's functions a deploy made costlier. Unlike a diff's rows, a function here has
// all that it calls, so that cost scattered over helpers and a runtime's internals adds up.
// docs/statistics.md explains the method.

#include <optional>
#include <string>
#include <vector>

#include "analysis/diff/call_paths.h"
#include "analysis/estimate.h"

namespace pilotlight {

// How much more work the new side did, if its code were the same.
struct Traffic {
  double ratio = 1;
  double variance = 0;  // Of its logarithm.
};

// From the CPU time of both sides. Nothing if they have too few samples.
std::optional<Traffic> MeasureTraffic(const CallPaths& base, const CallPaths& next);

struct RegressionRules {
  double min_change = 0;      // 0.1 is 10% more.
  double min_impact = 0;      // As a share of the base's total.
  double min_per_second = 0;  // The excess, in the type's unit.
  double drift = 0;           // By which two starts of the same code differ: a standard deviation.
  // The type is not CPU time. Its functions are few and need not follow the traffic, as a thread
  // that always sleeps does not. So they must grow against `traffic`, and per second too.
  bool needs_traffic = false;
  std::optional<Traffic> traffic;
  // With nothing to tell the traffic by, growth per second will do.
  bool trusts_time = false;
};

struct Regression {
  std::string function;
  std::vector<std::string> stack;
  Estimate change;    // For the same traffic. Unknown if the function is new.
  Estimate impact;    // The excess, as a share of the base's total.
  double excess = 0;  // On the new side, in the type's unit.
  double base_share = 0;
  double next_share = 0;
  bool per_second = false;  // The traffic is unknown.
};

struct Regressions {
  std::vector<Regression> found;  // The largest first.
  // The growth that would show four times in five, in a function with a fifth of the total.
  double detectable = kUnknown;
};

Regressions FindGrownFunctions(CallPaths base, CallPaths next, const RegressionRules& rules);

}  // namespace pilotlight
