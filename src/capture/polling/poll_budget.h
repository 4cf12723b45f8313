#pragma once

#include <vector>

#include "base/time.h"

namespace pilotlight {

// Shares out CPU time among those who poll. Each asks for a share of one CPU; those that ask for
// little get it all, and the others get equal parts of what is left. Returns that part, which is at
// least what any asks for if all fit.
double FairShare(std::vector<double> asked, double available);

// What one kind of poll of one process costs, and so how often it can be afforded.
class PollCost {
 public:
  void Add(Duration taken);

  // The share of a CPU that a poll every `gap` would take.
  double ShareAt(Duration gap) const { return ToSeconds(typical_) / ToSeconds(gap); }
  // `wanted`, or as much longer as keeps it within `share` of a CPU.
  Duration GapWithin(double share, Duration wanted) const;

 private:
  Duration typical_{};
};

}  // namespace pilotlight
