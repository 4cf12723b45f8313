#pragma once

#include <cstddef>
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

// How much growth it takes to count.
struct GrowthRule {
  double min_amount = 0;
  double min_seconds = 0;
  // Slower growth must be four times as large, and add a tenth to what was held.
  double notable_per_second = 0;
  std::size_t min_steps = 3;  // Of a staircase.
};

struct SteadyGrowth {
  double from_seconds = 0;
  double to_seconds = 0;
  Estimate per_second;
};

// The longest stretch, up to the levels' end, in which the floor under them rises beyond noise and
// without slowing, smoothly or in steps. Nothing for what filled and stopped, is filling ever more
// slowly, rose once, or falls back like a sawtooth. Levels are in time order, at any spacing.
std::optional<SteadyGrowth> FindSteadyGrowth(std::span<const Level> levels, const GrowthRule& rule);

// Whether the floor has risen by `min_amount`, and still rises in the last third of the time. That
// holds for a cache that is filling as well as for a leak.
bool IsStillGrowing(std::span<const Level> levels, double min_amount);

}  // namespace pilotlight
