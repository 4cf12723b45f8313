#pragma once

#include "base/time.h"

namespace pilotlight {

// Chooses the sampling rate that keeps the profiler within its share of the machine's CPU time.
//
// A new program costs more until its unwind tables are built, so the budget is not kept in every
// second. The excess is counted as a debt, and the rate falls only once that debt passes what the
// budget allows for `grace_period`, and the excess has lasted for a part of that period: sampling
// less would not undo a cost that is over.
class Governor {
 public:
  explicit Governor(double budget, Duration grace_period = 60s, double reserved = 0.5)
      : budget_(budget), reserved_(reserved), allowed_debt_seconds_(ToSeconds(grace_period)) {}

  // Takes what the profiler `spent` while the machine's CPUs had `available`, over `elapsed`.
  // What it also spent on `fixed` costs leaves less for sampling, but at least the `reserved`
  // part of the budget.
  // Returns the share of the asked rate at which to sample from now on.
  double Update(Duration spent, Duration available, Duration elapsed, Duration fixed = {});

  // In place of Update, for a burst whatever its size. False once the grace period has run out.
  bool AllowBurst(Duration elapsed);

  double share() const { return share_; }

 private:
  double budget_;
  double reserved_;
  double allowed_debt_seconds_;
  double share_ = 1;
  double excess_seconds_ = 0;  // For how long it has been over the budget without a break.
  double debt_seconds_ = 0;    // For how long the budget's whole income is already spent.
};

}  // namespace pilotlight
