#pragma once

#include <optional>
#include <span>

#include "analysis/estimate.h"

namespace pilotlight {

// An estimate of how much is held at one time.
struct Level {
  double seconds = 0;
  double amount = 0;
  double variance = 0;  // Zero if it is exact or unknown.
};

struct SteadyGrowth {
  double from_seconds = 0;
  double to_seconds = 0;
  Estimate per_second;
};

// The rate at which the floor under the levels keeps rising, up to their end and beyond noise.
// Nothing for what filled and stopped, rose once, or falls back like a sawtooth, and nothing if
// it rose by less than `least_amount` in all. Levels are in time order.
std::optional<SteadyGrowth> FindSteadyGrowth(std::span<const Level> levels, double least_amount);

}  // namespace pilotlight
