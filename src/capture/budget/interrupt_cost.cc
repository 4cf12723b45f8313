#include "capture/budget/interrupt_cost.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "capture/model/events.h"
#include "capture/sampling/perf_event.h"

namespace pilotlight {

// Each interrupt shows as a gap between two readings of the clock. The longest few gaps are other
// programs' turns, and the many short ones the readings themselves.
Duration TimeAnInterrupt() {
  constexpr Duration kPeriod = 150us;
  constexpr int kInterrupts = 20;
  constexpr Duration kShortestGap = 300ns;
  perf_event_attr attributes = kCpuClock.Attributes();
  attributes.sample_period = kPeriod.count();
  attributes.exclude_kernel = 1;
  const Result<UniqueFd> event = OpenPerfEvent(attributes, /*task=*/0, kAnyCpu);
  if (!event) return {};

  std::vector<Duration> gaps;
  Instant last = Monotonic::now();
  for (Duration ran{}; ran < kInterrupts * kPeriod;) {
    const Instant now = Monotonic::now();
    const Duration gap = now - std::exchange(last, now);
    if (gap >= kShortestGap) gaps.push_back(gap);
    ran += std::min(gap, kPeriod);
  }
  if (std::ssize(gaps) <= kInterrupts / 2) return {};
  const auto middle = gaps.begin() + kInterrupts / 2;
  std::ranges::nth_element(gaps, middle, std::greater());
  return std::min(*middle, kPeriod / 2);
}

}  // namespace pilotlight
