#include "reports/findings/windows.h"

#include <algorithm>

#include "analysis/units.h"
#include "profile/notes.h"

namespace pilotlight {
namespace {

constexpr Duration kFineWindow = 10min;
constexpr Duration kCoarseWindow = 24h;
constexpr std::size_t kMinFineWindows = 7;  // An hour, wherever it starts.
constexpr std::size_t kMaxFineWindows = 300;
constexpr std::uint64_t kMaxFineSamples = 20'000'000;

}  // namespace

Result<std::vector<Window>> WindowsOf(const Search& search) {
  ASSIGN_OR_RETURN(
      const Profile totals,
      search.querier.Totals(search.selection.Unfiltered(), {.step = kFineWindow, .spread = true}));
  std::map<Time, std::uint64_t, std::greater<>> latest_first;
  for (const Profile::Row& row : totals.rows) latest_first[row.block] += row.value.count;
  std::vector<Window> windows;
  std::uint64_t samples = 0;
  Time fine_from = Time::max();
  for (const auto& [start, count] : latest_first) {
    samples += count;
    if (windows.size() < kMinFineWindows ||
        (samples <= kMaxFineSamples && windows.size() < kMaxFineWindows)) {
      windows.push_back({{start, start + kFineWindow}});
      fine_from = start;
      continue;
    }
    const Time day = FloorTime(start, kCoarseWindow);
    if (!windows.back().is_fine && windows.back().range.from == day) continue;
    windows.push_back({{day, std::min(day + kCoarseWindow, fine_from)}, /*is_fine=*/false});
    AddNote(search.results.notes,
            fmt::format("before {}, spikes in {} were sought by the minute; end the range earlier "
                        "to see briefer ones",
                        FormatRfc3339(fine_from), search.type.name));
  }
  std::ranges::reverse(windows);
  return windows;
}

void AddRow(const Profile& profile, const Profile::Row& row, Series& series) {
  const double to_unit = InUnit(1, profile.type);
  Use& use = series[row.block];
  use.amount += static_cast<double>(row.value.sum) * to_unit;
  if (row.value.has_counts()) use.variance += row.value.variance * to_unit * to_unit;
}

double AmountIn(const Series& series, TimeRange range) {
  double amount = 0;
  for (auto at = series.lower_bound(range.from); at != series.end() && at->first < range.to; ++at) {
    amount += at->second.amount;
  }
  return amount;
}

Result<std::map<LabelValues, Series>> ReadSeries(Querier& querier, const Selection& selection,
                                                 Duration step,
                                                 const std::vector<std::string>& names) {
  ASSIGN_OR_RETURN(const Profile totals,
                   querier.Totals(selection, {.step = step, .labels = names, .spread = true}));
  std::map<LabelValues, Series> all;
  for (const auto& [values, group] : GroupRows(totals, names)) {
    Series& series = all[values];
    for (const Profile::Row* row : group.rows) AddRow(totals, *row, series);
  }
  return all;
}

Result<std::map<LabelValues, Series>> ReadCpuSeries(Querier& querier, const Selection& selection,
                                                    Duration step, std::string_view type) {
  if (!querier.HasType(type)) return {};
  return ReadSeries(querier, OfProcesses(selection, type), step, ServiceLabels());
}

}  // namespace pilotlight
