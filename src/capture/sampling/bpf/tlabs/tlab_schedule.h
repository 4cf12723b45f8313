#pragma once

#include <cstdint>
#include <random>

#include "base/time.h"

namespace pilotlight {

// Decides when one JVM's probes are attached, and which of their hits are sampled. A hit costs the
// program a trap even if it is not sampled, so above a rate of hits only part of the time is
// watched. Each period's share is fixed before it starts, which keeps the estimates unbiased.
class TlabSchedule {
 public:
  // Per second.
  struct Rates {
    double hits = 0;
    double samples = 0;
  };

  struct Period {
    Duration length;
    Duration before;  // The window is at a random place, so that no periodic job stays in step.
    Duration window;
    std::uint64_t threshold = 1;  // In bytes.
    std::uint64_t samples = 1;    // How many it may yield.

    double duty() const { return ToSeconds(window) / ToSeconds(length); }
  };

  explicit TlabSchedule(std::uint64_t seed) : random_(seed) {}

  Period Next(Rates allowed);
  // What the probes counted in the window of that period. Attaching and removing them takes many
  // milliseconds, in which `strays` are hits that cost as much and tell nothing.
  void Observe(const Period& period, std::uint64_t hits, std::uint64_t bytes, std::uint64_t strays);

  double hit_rate() const { return hit_rate_; }

 private:
  std::mt19937_64 random_;
  Duration length_ = 10ms;  // Short at first, since the rate may be anything.
  double hit_rate_ = 0;
  double byte_rate_ = 0;
  double strays_ = 0;  // For each window.
};

}  // namespace pilotlight
