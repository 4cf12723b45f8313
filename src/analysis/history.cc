#include "analysis/history.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/statistics/intervals.h"
#include "analysis/tally.h"
#include "base/text.h"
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

using Values = std::vector<std::string>;

std::string NameOf(Values values) {
  if (values.empty()) return "all";
  std::erase(values, "");
  return values.empty() ? std::string(kNoLabelValue) : JoinText(values, "/");
}

}  // namespace

History ComputeHistory(const Profile& profile, std::span<const std::string> labels,
                       std::size_t limit) {
  History history{profile.type, profile.range, profile.step, JoinText(labels, ","),
                  {},           profile.notes};
  if (profile.rows.empty()) return history;
  std::vector<Values> values_of(profile.dictionary.label_set_count());
  for (std::uint32_t set = 0; set < values_of.size(); ++set) {
    for (const std::string& label : labels) {
      values_of[set].emplace_back(profile.dictionary.LabelValue(LabelSetId{set}, label));
    }
  }

  // Steps without samples count too, as far as they were collected.
  const auto [first, last] = std::ranges::minmax(profile.rows, {}, &Profile::Row::block);
  const Split blocks{.step = profile.step, .origin = first.block};
  TimeRange covered{first.block, last.block + 1ns};
  if (!profile.range.empty()) covered = covered.Hull(profile.range);
  const Time start = blocks.BlockOf(covered.from);
  const std::int64_t steps = (covered.to - 1ns - start) / history.step + 1;

  std::map<Values, Int128> totals;
  for (const Profile::Row& row : profile.rows)
    totals[values_of[Index(row.labels)]] += row.value.sum;
  std::vector<std::pair<Int128, Values>> order;
  order.reserve(totals.size());
  for (const auto& [key, total] : totals) order.emplace_back(-total, key);
  std::ranges::sort(order);
  limit = std::min<std::size_t>(limit == 0 ? SIZE_MAX : limit,
                                std::max<std::int64_t>(kMaxPoints / steps, 1));
  std::map<Values, std::size_t> series_of;
  for (const auto& [total, key] : order) {
    if (history.series.size() == limit) history.series.push_back({"[other]"});
    if (history.series.size() < limit) history.series.push_back({NameOf(key), key});
    series_of[key] = history.series.size() - 1;
  }
  std::vector values(history.series.size(), std::vector<Value>(steps));
  for (const Profile::Row& row : profile.rows) {
    values[series_of[values_of[Index(row.labels)]]][(row.block - start) / history.step] +=
        row.value;
  }
  for (std::size_t at = 0; at < values.size(); ++at) {
    history.series[at].points = PointsOf(values[at], start, history);
  }
  return history;
}

}  // namespace pilotlight
