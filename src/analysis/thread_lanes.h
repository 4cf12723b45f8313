#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "profile/profile.h"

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
    std::vector<double> idle;  // The part of the blocked time in which it rested between jobs.
  };

  Time start{};
  Duration step{};
  bool has_waits = false;
  std::size_t thread_count = 0;  // Before the limit.
  std::vector<Lane> lanes;       // The one that ran longest first.
  std::vector<std::string> notes;
};

// Adds the lanes of the `limit` busiest threads, or with zero of all, up to `end`. `states` has the
// totals of each state, by step from the lanes' start, and by host, service, tid, thread and
// wait.
void AddLanes(ThreadLanes& lanes, const std::array<Profile, 3>& states, Time end,
              std::size_t limit);

}  // namespace pilotlight
