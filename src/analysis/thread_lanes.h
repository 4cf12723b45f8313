#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "analysis/estimate.h"
#include "analysis/selection.h"

namespace pilotlight {

// How each thread's time divides, step by step, as estimated from `cpu`, `runqueue` and `offcpu`.
struct ThreadLanes {
  struct Lane {
    std::string tid;
    std::string thread;
    std::string service;
    std::string host;
    // Nanoseconds in each step: running, runnable and blocked.
    std::array<std::vector<double>, 3> states;
  };

  Time start{};
  Duration step{};
  bool has_waits = false;
  std::size_t thread_count = 0;  // Before the limit.
  std::vector<Lane> lanes;       // The one that ran longest first.
  std::vector<std::string> notes;
};

// The query's type is not looked at. A zero step picks a round one; one that gives over 2,000 steps
// is a kUsage error.
Result<ThreadLanes> QueryThreadLanes(Source& source, const Query& query, Duration step,
                                     std::size_t limit);

void WriteJson(JsonWriter& json, const ThreadLanes& lanes);

}  // namespace pilotlight
