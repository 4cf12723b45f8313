#include "reports/findings/episodes.h"

#include <algorithm>

#include "reports/findings/windows.h"

namespace pilotlight {
namespace {

constexpr Duration kStretch = 20s;

// Each bad stretch, without the blocks at its ends that had next to nothing.
void AddBadStretches(const Series& waits, const Series& cpu, const Series& runqueue,
                     TimeRange range, Duration step,
                     const std::function<bool(const Stretch&)>& is_bad,
                     std::vector<TimeRange>& bad) {
  const Duration length = std::min(std::max(kStretch, step), range.length());
  const Duration stride = std::max(step, FloorTime(Time(length / 4), step).time_since_epoch());
  for (Time from = FloorTime(range.from, stride); from < range.to; from += stride) {
    const Time to = std::clamp(from + length, range.from + length, range.to);
    const TimeRange part{FloorTime(to - length, step), to};
    const double amount = AmountIn(waits, part);
    if (!(amount > 0)) continue;
    const double blocks = ToSeconds(part.length()) / ToSeconds(step);
    TimeRange filled = TimeRange::None();
    double used = 0;
    for (auto at = waits.lower_bound(part.from); at != waits.end() && at->first < part.to; ++at) {
      if (at->second.amount < 0.2 * amount / blocks) continue;
      filled = filled.Hull({at->first, at->first + step});
      ++used;
    }
    const auto nanos = static_cast<double>(length.count());
    if (is_bad({amount / nanos, AmountIn(cpu, part) / nanos, AmountIn(runqueue, part) / nanos,
                ToSeconds(length), used / blocks})) {
      bad.push_back(filled.Intersect(range));
    }
  }
}

}  // namespace

Result<std::map<LabelValues, Moments>> FindEpisodes(
    const Search& search, const std::vector<std::string>& names,
    const std::function<bool(const LabelValues&, const Stretch&)>& is_bad) {
  ASSIGN_OR_RETURN(const std::vector<Window> windows, WindowsOf(search));
  std::map<LabelValues, std::vector<TimeRange>> bad;
  for (const Window& window : windows) {
    const Duration step = window.is_fine ? Duration(1s) : 1min;
    const TimeRange wanted = window.range.Intersect(search.selection.range);
    const Selection around =
        search.Around({}, {}, search.Widened(wanted, std::max(kStretch, step)));
    ASSIGN_OR_RETURN(const auto waits, ReadSeries(search.querier, around, step, names));
    if (waits.empty()) continue;
    ASSIGN_OR_RETURN(auto cpu, ReadCpuSeries(search.querier, around, step));
    ASSIGN_OR_RETURN(auto runqueue, ReadCpuSeries(search.querier, around, step, "runqueue"));
    for (const auto& [values, series] : waits) {
      const LabelValues service = ServiceId::Of(values).Values();
      AddBadStretches(series, cpu[service], runqueue[service], around.range, step,
                      std::bind_front(is_bad, values), bad[values]);
    }
  }
  std::map<LabelValues, Moments> episodes;
  for (auto& [values, ranges] : bad) {
    std::ranges::sort(ranges, {}, &TimeRange::from);
    for (std::size_t at = 0; at < ranges.size(); ++at) {
      if (at > 0 && ranges[at].from < ranges[at - 1].to + kStretch) {
        ranges[at] = ranges[at].Hull(ranges[at - 1]);
      }
    }
    for (TimeRange& range : ranges) range = range.Intersect(search.selection.range);
    if (Moments moments(std::move(ranges)); !moments.empty()) episodes[values] = std::move(moments);
  }
  return episodes;
}

}  // namespace pilotlight
