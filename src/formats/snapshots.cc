#include "formats/snapshots.h"

#include <algorithm>
#include <tuple>

namespace pilotlight {
namespace {

auto SeriesOf(const Sample* sample) {
  return std::tuple(sample->type, sample->labels, sample->stack);
}

}  // namespace

Duration SnapshotInterval(std::vector<Sample*>& snapshots) {
  std::ranges::sort(snapshots, {},
                    [](const Sample* at) { return std::pair(SeriesOf(at), at->time); });
  Duration shortest{};
  for (std::size_t at = 1; at < snapshots.size(); ++at) {
    if (SeriesOf(snapshots[at]) != SeriesOf(snapshots[at - 1])) continue;
    const Duration gap = snapshots[at]->time - snapshots[at - 1]->time;
    if (gap > 0ns && (shortest == 0ns || gap < shortest)) shortest = gap;
  }
  return shortest;
}

void HoldSnapshots(std::vector<Sample*> snapshots, TimeRange window) {
  window.to = std::max(window.to, window.from + 1ms);
  Duration interval = SnapshotInterval(snapshots);
  if (interval == 0ns) interval = window.length();
  const auto adjacent = [&](Time from, Time to) { return to - from - interval <= interval / 2; };
  for (auto first = snapshots.begin(); first != snapshots.end();) {
    const auto series = SeriesOf(*first);
    const Time taken = (*first)->time;
    const auto next = std::find_if(first, snapshots.end(), [&](const Sample* other) {
      return SeriesOf(other) != series || other->time != taken;
    });
    const bool is_first = first == snapshots.begin() || SeriesOf(first[-1]) != series;
    const bool is_last = next == snapshots.end() || SeriesOf(*next) != series;
    Time from = std::clamp(taken, window.from, window.to - 1ms);
    Time to = is_last ? window.to : std::min((*next)->time, window.to);
    if (!adjacent(from, to)) to = from + interval;
    if (is_first && from - window.from < interval) from = window.from;
    for (; first != next; ++first) {
      (*first)->time = from;
      (*first)->span = std::max<Duration>(to - from, 1ms);
    }
  }
}

}  // namespace pilotlight
