#include "capture/sampling/bpf/waits/watch_schedule.h"

#include <algorithm>
#include <cmath>

namespace pilotlight {

void WatchSchedule::BeginBatch(Instant start, double share) {
  steps_ = std::clamp(static_cast<int>(std::lround(share * kSteps)), 1, kSteps);
  origin_ = start - Duration(random_() % length_.count());
}

Instant WatchSchedule::NextChange(Instant now) const {
  if (steps_ == kSteps) return Instant::max();
  return now - Phase(now) + (Watches(now) ? watched() : length_);
}

Duration WatchSchedule::Phase(Instant now) const {
  return std::max(now - origin_, Duration::zero()) % length_;
}

}  // namespace pilotlight
