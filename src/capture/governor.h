#pragma once

#include "base/time.h"

namespace pilotlight {

// Decides how much to sample so that the profiler keeps to its share of the machine.
//
// Reading a new program's tables is a burst that sampling less would not shorten, so the budget
// is not kept in every second: the profiler may run ahead of it by its income over `patience`.
class Governor {
 public:
  explicit Governor(double budget, Duration patience = 60s, double reserved = 0.5)
      : budget_(budget), reserved_(reserved), allowed_debt_seconds_(ToSeconds(patience)) {}

  // Takes what the profiler `spent` while the machine's CPUs had `available`, over `elapsed`.
  // What it also spent on `fixed` costs leaves less for sampling, but at least the `reserved`
  // part of the budget.
  // Returns the share of the asked rate at which to sample from now on.
  double Update(Duration spent, Duration available, Duration elapsed, Duration fixed = {});

  double share() const { return share_; }

 private:
  double budget_;
  double reserved_;
  double allowed_debt_seconds_;
  double share_ = 1;
  double debt_seconds_ = 0;  // For how long the budget's whole income is already spent.
};

}  // namespace pilotlight
