#pragma once

#include <cstdint>
#include <random>
#include <span>

#include "base/time.h"

namespace pilotlight {

// The periods that the CPUs' clocks tick at, one interval after another.
//
// A program that repeats at the sampling rate would always be seen at the same point, and a little
// jitter does not break that lockstep. So each interval has a new rate, 5% to 30% off the one asked
// for. It is never closer, because the ticks of an interval must pass through the whole of such a
// program's cycle: then they measure it better than independent samples would. A program of any
// other period is in step with few intervals, and at a random point of its cycle in each.
class ClockSchedule {
 public:
  explicit ClockSchedule(std::uint64_t seed) : random_(seed) {}

  // Gives each CPU a period for the next interval, and returns how long that lasts. If every change
  // restarts the clock, ticks come at `rate` on average.
  Duration Draw(double rate, std::span<Duration> periods);

 private:
  std::mt19937_64 random_;
  bool starts_fast_ = random_() % 2 == 0;
};

}  // namespace pilotlight
