#include "analysis/history.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/statistics/intervals.h"
#include "analysis/tally.h"
#include "profile/query.h"

namespace pilotlight {
namespace {

constexpr std::int64_t kMaxPoints = 1'000'000;  // Over all series.

std::vector<History::Point> PointsOf(const std::vector<Value>& values, Time start,
                                     const History& history) {
  const Value total = std::reduce(values.begin(), values.end());
  std::vector<History::Point> points;
  for (Time time = start; const Value& value : values) {
    History::Point& point = points.emplace_back(
        time, history.range.Intersect({time, time + history.step}).length(), true, value.sum);
    time += history.step;
    if (!total.has_counts()) continue;
    const Estimate amount = EstimateAmount(value, WeightOf(total)).Times(InUnit(1, history.type));
    point.low = amount.low;
    point.high = amount.high;
    point.samples = value.count;
  }
  return points;
}

}  // namespace

History ComputeHistory(const Profile& profile, const std::string& label, std::size_t limit) {
  History history{profile.type, profile.range, profile.step, label, {}, profile.notes};
  if (profile.rows.empty()) return history;
  const auto name_of = [&](const Profile::Row& row) -> std::string_view {
    if (label.empty()) return "all";
    const std::string_view value = profile.dictionary.LabelValue(row.labels, label);
    return value.empty() ? kNoLabelValue : value;
  };

  // Steps without samples count too, as far as they were collected.
  const auto [first, last] = std::ranges::minmax(profile.rows, {}, &Profile::Row::block);
  const Split blocks{.step = profile.step, .origin = first.block};
  TimeRange covered{first.block, last.block + 1ns};
  if (!profile.range.empty()) covered = covered.Hull(profile.range);
  const Time start = blocks.BlockOf(covered.from);
  const std::int64_t steps = (covered.to - 1ns - start) / history.step + 1;

  std::map<std::string_view, Int128> totals;
  for (const Profile::Row& row : profile.rows) totals[name_of(row)] += row.value.sum;
  std::vector<std::pair<Int128, std::string_view>> order;
  order.reserve(totals.size());
  for (const auto& [name, total] : totals) order.emplace_back(-total, name);
  std::ranges::sort(order);
  limit = std::min<std::size_t>(limit == 0 ? SIZE_MAX : limit,
                                std::max<std::int64_t>(kMaxPoints / steps, 1));
  std::map<std::string_view, std::size_t> series_of;
  for (const auto& [total, name] : order) {
    if (history.series.size() <= limit) {
      history.series.push_back({std::string(history.series.size() < limit ? name : "[other]")});
    }
    series_of[name] = history.series.size() - 1;
  }
  std::vector values(history.series.size(), std::vector<Value>(steps));
  for (const Profile::Row& row : profile.rows) {
    values[series_of[name_of(row)]][(row.block - start) / history.step] += row.value;
  }
  for (std::size_t at = 0; at < values.size(); ++at) {
    history.series[at].points = PointsOf(values[at], start, history);
  }
  return history;
}

}  // namespace pilotlight
