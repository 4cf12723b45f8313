#pragma once

#include "base/time.h"

namespace pilotlight {

// Decides how much to sample so that the profiler keeps to its share of the machine.
//
// A new program costs more until its tables are read, so the budget is not kept in every second:
// the profiler may exceed it for `patience`, and by as much as its income over that time.
class Governor {
 public:
  explicit Governor(double budget, Duration patience = 60s, double reserved = 0.5)
      : budget_(budget), reserved_(reserved), allowed_debt_seconds_(ToSeconds(patience)) {}

  // Takes what the profiler `spent` while the machine's CPUs had `available`, over `elapsed`.
  // What it also spent on `fixed` costs leaves less for sampling, but at least the `reserved`
  // part of the budget.
  // Returns the share of the asked rate at which to sample from now on.
  double Update(Duration spent, Duration available, Duration elapsed, Duration fixed = {});

  // In place of Update, for a burst whatever its size. False once the patience has run out.
  bool Excuse(Duration elapsed);

  double share() const { return share_; }

 private:
  double budget_;
  double reserved_;
  double allowed_debt_seconds_;
  double share_ = 1;
  double debt_seconds_ = 0;  // For how long the budget's whole income is already spent.
};

}  // namespace pilotlight
