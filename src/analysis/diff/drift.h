#pragma once

#include <algorithm>
#include <span>

#include "analysis/diff/contrast.h"
#include "analysis/diff/pairing.h"

namespace pilotlight {

// By how much two sides differ for no reason that a single run can show: a busy neighbour, the
// clock's speed, where code and data happened to land. These are lower bounds on the noise, as
// relative variances between the sides; docs/statistics.md has the measurements behind them.
class Drift {
 public:
  Drift(std::span<const DiffRun> base, std::span<const DiffRun> next, const Pairing& pairing);

  // Of all functions together.
  double machine() const { return machine_; }
  // Of a large function against the others.
  double common() const { return common_; }
  void RaiseCommon(double variance) { common_ = std::max(common_, variance); }
  // Of this function, which has this share, against the others.
  double Of(const Pair& function, double share) const;
  // How far from the typical ratio a change in the machine's speed may have taken a function.
  Tolerance OfSpeed(double typical_ratio, double unevenness) const;

 private:
  double timed_runs_ = 0;  // What one run's variance is multiplied by; zero if none was timed.
  bool whole_commands_ = false;
  double machine_ = 0;
  double common_ = 0;
};

}  // namespace pilotlight
