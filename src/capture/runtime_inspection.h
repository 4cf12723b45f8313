#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.h"

namespace pilotlight {

struct FoundRuntime {
  int pid = 0;
  std::string name;
  std::string refusal;  // Why its frames cannot be read; empty if they can.
};

// What capture would make of these processes' runtimes. Given none, it looks at each process that
// it may read and that has a binary named like a runtime. It takes no samples.
Result<std::vector<FoundRuntime>> InspectRuntimes(std::span<const int> pids);

}  // namespace pilotlight
