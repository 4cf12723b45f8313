#pragma once

#include <string>

#include "base/time.h"

namespace pilotlight {

// One process of a service, as its samples show it. Samples without a `pid` count as one process.
struct ProcessLife {
  std::string host;
  std::string pid;
  std::string exe;
  TimeRange life = TimeRange::None();  // From when it was first seen to when it was last.
  double cpu_seconds = 0;
};

}  // namespace pilotlight
