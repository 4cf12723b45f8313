#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "base/time.h"

namespace pilotlight {

// The shortest round step that cuts `length` into at most `max_steps`. Long steps are whole
// minutes, hours or days, which a store answers from its rollups.
inline Duration RoundStep(Duration length, std::size_t max_steps) {
  constexpr auto kSteps =
      std::to_array<Duration>({10ms, 20ms, 50ms, 100ms, 200ms, 500ms, 1s, 2s, 5s, 10s, 20s, 30s,
                               1min, 2min, 5min, 10min, 20min, 30min, 1h, 2h, 3h, 6h,  12h});
  const Duration shortest = length / static_cast<std::int64_t>(std::max<std::size_t>(max_steps, 1));
  const auto* step = std::ranges::lower_bound(kSteps, shortest);
  return step != kSteps.end() ? *step : std::chrono::ceil<std::chrono::days>(shortest);
}

// `step`, or if it is zero a round one. One that gives over `max_steps` is a kUsage error.
inline Result<Duration> ChooseStep(Duration step, Duration length, std::size_t usual_steps,
                                   std::int64_t max_steps) {
  if (step <= 0ns) step = RoundStep(length, usual_steps);
  if (length / step <= max_steps) return step;
  return Fail(ErrorCode::kUsage,
              "a step of {} cuts {} into too many points; choose {} or more, or a shorter range",
              FormatDuration(step), FormatDuration(length),
              FormatDuration(RoundStep(length, max_steps)));
}

}  // namespace pilotlight
