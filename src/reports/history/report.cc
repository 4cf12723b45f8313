#include "reports/history/report.h"

#include "base/text.h"
#include "query/explain_empty.h"
#include "query/observation.h"
#include "query/steps.h"

namespace pilotlight {
namespace {

constexpr std::int64_t kMaxSteps = 100'000;

Result<std::vector<std::string>> ParseLabels(std::string_view text) {
  const Result<Grouping> by = Grouping::Parse(text);
  std::vector<std::string> labels;
  if (by && by->kind == Grouping::Kind::kLabel) {
    for (std::string_view rest = by->label; !rest.empty();)
      labels.emplace_back(Trim(TakeUntil(rest, ',')));
    if (std::ranges::count(labels, "") == 0) return labels;
  }
  return Fail(ErrorCode::kUsage, "cannot split by '{}'; write label:NAME, or use --focus FUNCTION",
              text);
}

void MarkGaps(const Observation& observation, History& history) {
  for (std::size_t at = 0; !history.series.empty() && at < history.series[0].points.size(); ++at) {
    const Time start = history.series[0].points[at].time;
    const TimeRange step{start, start + history.step};
    const auto has_samples = [at](const auto& series) { return series.points[at].sum != 0; };
    const bool observed = observation.observed.LengthWithin(step) > 0ns ||
                          std::ranges::any_of(history.series, has_samples);
    const Duration counted = observation.Counted(step);
    for (History::Series& series : history.series) {
      History::Point& point = series.points[at];
      if (!observed) point = {.time = start, .observed = false};
      if (!observed || counted > 0ns) point.covered = counted;
    }
  }
}

}  // namespace

void HistoryReport::DeclareOptions(Flags& flags) {
  flags.Add("--step", "DURATION", "The time per point (a round one that suits the range)", step_);
  flags.AddCount("--points", "COUNT", "Without a step, at most this many points (60)", points_)
      .url_only = true;
  flags.AddParsed("--by", "label:NAME",
                  "A series for each value of this label, or of several: label:namespace,workload",
                  labels_, ParseLabels);
  DeclareLimit(
      flags, "-n,--series",
      "Merge the series after these; 0 for all (6 on a screen, all with --json, 20 in a URL)",
      limit_);
}

Result<History> HistoryReport::Compute(const Input& input, ReportContext&) {
  const auto& [querier, selection, title] = input;
  Split split{.labels = labels_, .spread = true};
  ASSIGN_OR_RETURN(
      split.step,
      ChooseStep(step_, querier.range().Intersect(selection.range).length(), points_, kMaxSteps));
  ASSIGN_OR_RETURN(const Profile profile, querier.Totals(selection, split));
  History history = ComputeHistory(profile, labels_, limit_);
  ASSIGN_OR_RETURN(const Observation observation, Observe(querier, selection));
  MarkGaps(observation, history);
  if (history.series.empty()) history.notes.push_back(ExplainEmpty(querier, selection));
  return history;
}

void HistoryReport::Describe(FieldVisitor& fields) {
  fields.Type(result_.type);
  fields.Range(result_.range, "The part of the range that has data");
  fields.Field("step_seconds", result_.step);
  fields.Field("label", Nullable(result_.label),
               "The step, and the label that tells the series apart");
  fields.Notes(result_.notes);
  fields.Objects("series", result_.series, "Largest first", [&](History::Series& series) {
    fields.Field(
        "name", series.name,
        "The labels' values, joined by `/`; `[none]`, `[other]`, or without a label `all`");
    fields.FieldIf(result_.label.contains(','), "values", series.values,
                   "With several labels, the value of each. `[other]` has none");
    fields.Objects("points", series.points, "One for each step", [&](History::Point& point) {
      fields.Field("time", point.time);
      fields.Field("seconds", point.covered,
                   "The step's start, and how much of it an average counts: not what lies outside "
                   "the data, or in a gap of the capture");
      std::optional<Int128> sum = point.observed ? std::optional(point.sum) : std::nullopt;
      fields.Field("value", sum);
      point.observed = sum.has_value();
      point.sum = sum.value_or(0);
      fields.Field("low", Nullable(point.low));
      fields.Field("high", Nullable(point.high));
      fields.Field("samples", point.samples,
                   "The total, or a gauge's average, with its 95% interval; null where nothing was "
                   "observed");
    });
  });
}

}  // namespace pilotlight
