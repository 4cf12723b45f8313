#include "reports/findings/leaks/suspects.h"

#include <algorithm>

#include "query/steps.h"

namespace pilotlight::leaks {
namespace {

constexpr Duration kLookAround = 10min;
constexpr Duration kLookBack = 24h;  // For slow leaks.
constexpr Duration kLongestByMinute = 7 * 24h;
constexpr Duration kReadAtOnce = 3h;

using Series = std::vector<Level>;

// The most that the floor rose in the second half of any stretch that ends the series, if it rose
// in the first half too. That is generous enough for a vector that last doubled long ago.
double LateRise(Series series) {
  // A block is averaged over all its time, so one that a process only partly lived in reads low.
  if (series.size() > 2 && series.back().amount < series.end()[-2].amount) series.pop_back();
  for (std::size_t at = series.size(); at-- > 1;) {
    series[at - 1].amount = std::min(series[at - 1].amount, series[at].amount);
  }
  double most = 0;
  for (std::size_t start = 0; start + 1 < series.size(); ++start) {
    const Level& middle = series[start + (series.size() - 1 - start) * 2 / 5];
    const bool is_short = series.back().seconds - series[start].seconds < ToSeconds(kProbation);
    if (is_short && start > 0) break;
    if (series.size() < 6 || middle.amount > series[start].amount) {
      most = std::max(most, series.back().amount - middle.amount);
    }
  }
  return most;
}

// Keeps a long series small. Only the floor of its older levels matters.
void ThinOlderHalf(Series& series) {
  constexpr std::size_t kMaxLevels = 480;
  while (series.size() > kMaxLevels) {
    for (std::size_t at = 0; at < kMaxLevels / 4; ++at) {
      series[at] = std::ranges::min(series[2 * at], series[2 * at + 1], {}, &Level::amount);
    }
    series.erase(series.begin() + kMaxLevels / 4, series.begin() + kMaxLevels / 2);
  }
}

// In steps of `step`, and `at_once` to a read.
Result<> Look(const Search& search, const Gauge& gauge, TimeRange range, Duration step,
              Duration at_once, Survey& survey) {
  std::map<LabelValues, Series> all;
  for (Time from = FloorTime(range.from, step); from < range.to; from += at_once) {
    const TimeRange part = range.Intersect({from, from + at_once});
    ASSIGN_OR_RETURN(const Profile totals,
                     search.querier.Totals(SelectGauge(search, gauge, {}, part).Unfiltered(),
                                           {.step = step, .labels = ProcessLabels()}));
    for (auto& [process, group] : GroupRows(totals, ProcessLabels())) {
      std::ranges::sort(group.rows, {}, &Profile::Row::block);
      Series& series = all[process];
      for (const Profile::Row* row : group.rows) {
        series.push_back({ToSeconds(row->block - range.from), InUnit(row->value.sum, totals.type)});
      }
      ThinOlderHalf(series);
      if (step > 1min) continue;
      Survey::Process& known = survey.processes[process];
      known.seen = known.seen.Hull(group.seen.Intersect(range));
      known.has_stacks |= gauge.role == Gauge::Role::kStacks;
    }
  }
  const double least = gauge.Rule(kProbation).min_amount / 4;
  for (auto& [labels, series] : all) {
    const double suspicion = LateRise(std::move(series)) / least;
    if (suspicion < 1) continue;
    Survey::Process& process = survey.processes[labels];
    process.suspicion = std::max(process.suspicion, suspicion);
  }
  return {};
}

}  // namespace

Result<Survey> SurveyProcesses(const Search& search, std::span<const Gauge> gauges) {
  const TimeRange range = search.selection.range;
  const TimeRange stored = search.querier.range().Hull(range);
  Survey survey{stored.Intersect({range.from - kLookBack, range.to + kLookAround})};
  const TimeRange latest = search.Latest(kLongestByMinute, "leaks that lasted under a few hours");
  const TimeRange near = survey.horizon.Intersect({latest.from - kLookAround, Time::max()});
  const Duration fine = std::min<Duration>(RoundStep(near.length(), 60), 1min);
  const Duration coarse = RoundStep(survey.horizon.length(), 60);
  for (const Gauge& gauge : gauges) {
    RETURN_IF_ERROR(Look(search, gauge, near, fine, kReadAtOnce, survey));
    if (near.from == survey.horizon.from) continue;
    RETURN_IF_ERROR(Look(search, gauge, survey.horizon, std::max<Duration>(coarse, 2min),
                         survey.horizon.length() + coarse + 2min, survey));
  }
  std::erase_if(survey.processes, [&](const auto& entry) {
    const TimeRange seen = entry.second.seen;
    return seen.empty() ? latest == range : seen.Intersect(range).empty();
  });
  return survey;
}

}  // namespace pilotlight::leaks
