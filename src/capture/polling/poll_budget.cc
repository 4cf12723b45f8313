#include "capture/polling/poll_budget.h"

#include <algorithm>

namespace pilotlight {

double FairShare(std::vector<double> asked, double available) {
  std::ranges::sort(asked);
  std::size_t left = asked.size();
  for (const double share : asked) {
    if (left == 1 || share * static_cast<double>(left) > available) break;
    available -= share;
    --left;
  }
  return available / static_cast<double>(std::max<std::size_t>(left, 1));
}

// A moving average from zero, so that a first poll, which fills caches, delays the next ones
// little.
void PollCost::Add(Duration taken) { typical_ += (taken - typical_) / 8; }

Duration PollCost::GapWithin(double share, Duration wanted) const {
  constexpr Duration kLongestGap = 60s;
  const double seconds = std::min(ToSeconds(typical_) / share, ToSeconds(kLongestGap));
  return std::max(wanted, std::chrono::duration_cast<Duration>(seconds * 1s));
}

}  // namespace pilotlight
