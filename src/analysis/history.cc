#include "analysis/history.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/json_fields.h"
#include "analysis/statistics/intervals.h"
#include "analysis/tally.h"
#include "analysis/units.h"

namespace pilotlight {
namespace {

constexpr std::int64_t kMostSteps = 100'000;
constexpr std::int64_t kMostPoints = 5'000'000;  // Over all series.

void WriteSeries(JsonWriter& json, const History& history, const History::Series& series) {
  const Value total = std::reduce(series.values.begin(), series.values.end());
  const double to_unit = InUnit(1, history.type);
  json.BeginObject().Field("name", series.name).Key("points").BeginArray();
  for (std::size_t index = 0; index < series.values.size(); ++index) {
    const Value& value = series.values[index];
    const Estimate amount = EstimateAmount(value, WeightOf(total)).Times(to_unit);
    json.BeginObject().Field("time",
                             history.start + history.step * static_cast<std::int64_t>(index));
    json.Field("seconds", ToSeconds(history.StepRange(index).length()));
    json.Key("value").WriteDecimal(value.sum, history.type.scale);
    json.Field("low", total.has_counts() ? amount.low : kUnknown);
    json.Field("high", total.has_counts() ? amount.high : kUnknown);
    json.Field("samples", total.has_counts() ? SamplesOf(value) : std::nullopt).EndObject();
  }
  json.EndArray().EndObject();
}

}  // namespace

TimeRange History::StepRange(std::size_t index) const {
  const Time from = start + step * static_cast<std::int64_t>(index);
  return range.Intersect({from, from + step});
}

History ComputeHistory(const Profile& profile, const HistoryOptions& options) {
  History history{.type = profile.type,
                  .range = profile.range,
                  .step = profile.step,
                  .label = options.label,
                  .notes = profile.notes};
  if (profile.rows.empty()) return history;
  const auto name_of = [&](const Profile::Row& row) -> std::string_view {
    if (options.label.empty()) return "all";
    const std::string_view value = profile.dictionary.LabelValue(row.labels, options.label);
    return value.empty() ? kNoLabelValue : value;
  };

  // Steps without samples count too, as far as they were collected.
  const auto [first, last] = std::ranges::minmax(profile.rows, {}, &Profile::Row::block);
  const Split blocks{.step = profile.step, .origin = first.block};
  TimeRange covered{first.block, last.block + 1ns};
  if (!profile.range.empty()) covered = covered.Hull(profile.range);
  history.start = blocks.BlockOf(covered.from);
  const std::int64_t steps = (covered.to - 1ns - history.start) / history.step + 1;

  std::map<std::string_view, Int128> totals;
  for (const Profile::Row& row : profile.rows) totals[name_of(row)] += row.value.sum;
  std::vector<std::pair<Int128, std::string_view>> order;
  order.reserve(totals.size());
  for (const auto& [name, total] : totals) order.emplace_back(-total, name);
  std::ranges::sort(order);
  const std::size_t limit = std::min<std::size_t>(options.limit == 0 ? SIZE_MAX : options.limit,
                                                  std::max<std::int64_t>(kMostPoints / steps, 1));
  std::map<std::string_view, std::size_t> series_of;
  for (const auto& [total, name] : order) {
    if (history.series.size() <= limit) {
      history.series.push_back({std::string(history.series.size() < limit ? name : "[other]"),
                                std::vector<Value>(steps)});
    }
    series_of[name] = history.series.size() - 1;
  }
  for (const Profile::Row& row : profile.rows) {
    History::Series& series = history.series[series_of[name_of(row)]];
    series.values[(row.block - history.start) / history.step] += row.value;
  }
  return history;
}

Result<History> QueryHistory(Source& source, const Selection& selection,
                             const HistoryOptions& options) {
  ASSIGN_OR_RETURN(const Catalog catalog, source.Describe(selection.query, /*with_labels=*/false));
  const Duration length = catalog.range.Intersect(selection.query.range).length();
  Split split{.step = options.step > 0ns ? options.step : RoundStep(length, options.points)};
  if (length / split.step > kMostSteps) {
    return Fail(ErrorCode::kUsage,
                "a step of {} cuts {} into too many points; choose {} or more, or a shorter range",
                FormatDuration(split.step), FormatDuration(length),
                FormatDuration(RoundStep(length, kMostSteps)));
  }
  if (!options.label.empty()) split.labels.push_back(options.label);
  ASSIGN_OR_RETURN(const Profile profile, ReadTotals(source, selection, split));
  History history = ComputeHistory(profile, options);
  if (history.series.empty()) history.notes.push_back(ExplainEmpty(source, selection));
  return history;
}

void WriteJson(JsonWriter& json, const History& history) {
  WriteTypeFields(json.BeginObject(), history.type);
  json.Field("gauge", history.type.aggregation == Aggregation::kGauge);
  WriteRangeFields(json, history.range);
  json.Field("step_seconds", ToSeconds(history.step));
  json.Field("label", history.label.empty() ? std::nullopt : std::optional(history.label));
  json.Key("notes").WriteArray(history.notes).Key("series").BeginArray();
  for (const History::Series& series : history.series) WriteSeries(json, history, series);
  json.EndArray().EndObject();
}

}  // namespace pilotlight
