#pragma once

#include <cstdint>

#include "base/result.h"
#include "base/time.h"

namespace pilotlight::symbols {

struct Limits {
  Duration cpu_time{};  // For each artifact.
  std::uint64_t memory_bytes = 0;
  std::int64_t niceness = 0;
};

// Leaves this process able only to compute, and to use the descriptors it is given. For good.
Result<> Confine(const Limits& limits);

// From now, SIGPROF ends the process when it has used this much CPU time.
void LimitCpuTime(Duration cpu_time);

// For a library that insists on opening a file itself: within Confine, the next open() returns
// `fd`, whatever its path, and all others fail. Returns the earlier offer if it was not taken.
int OfferToNextOpen(int fd);

}  // namespace pilotlight::symbols
