#pragma once

#include <span>
#include <string>
#include <vector>

#include "profile/process_life.h"

namespace pilotlight {

// New processes took over a service's work, on one host or on several in turn.
struct Restart {
  std::vector<std::string> hosts;
  TimeRange before;  // In which only the old processes ran.
  TimeRange after;   // In which only the new ones did.
};

// Of one service's processes, which are in the order of their starts. A new worker or connection
// is no restart, and neither is the next of a row of brief jobs.
std::vector<Restart> FindRestarts(std::span<const ProcessLife> processes);

}  // namespace pilotlight
