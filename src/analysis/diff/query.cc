// The parts of diff.h that read sources and write text.

#include <algorithm>
#include <array>

#include "analysis/diff/diff.h"
#include "analysis/json_fields.h"
#include "analysis/quality.h"
#include "profile/measures.h"

namespace pilotlight {
namespace {

constexpr std::array<std::string_view, 4> kScaleNames{"typical", "share", "second", "none"};

Result<std::vector<DiffRun>> ReadRuns(std::span<const DiffInput> inputs, const Grouping& by) {
  std::vector<DiffRun> runs;
  for (const DiffInput& input : inputs) {
    Result<DiffRun> run = ReadDiffRun(*input.source, input.selection, by);
    if (!run) return Fail(run.error().While(input.name));
    runs.push_back(*std::move(run));
  }
  return runs;
}

Result<> RefuseOtherUnits(const ProfileType& type, std::span<const DiffRun> runs) {
  for (const DiffRun& run : runs) {
    const ProfileType& other = run.tally.type;
    if (other.unit == type.unit && other.aggregation == type.aggregation) continue;
    return Fail(ErrorCode::kBadData,
                "{} in {} cannot be compared with {} in {}; choose a type that all sides have",
                type.name, type.unit, other.name, other.unit);
  }
  return {};
}

void WriteSide(JsonWriter& json, const Diff::Side& side) {
  json.BeginObject().Field("runs", side.runs).Field("total", side.total);
  json.Field("seconds", side.seconds > 1e-3 ? side.seconds : kUnknown);
  json.Field("samples", side.samples).EndObject();
}

void WriteRow(JsonWriter& json, const Diff::Row& row) {
  json.BeginObject().Field("name", row.name).Field("base", row.base).Field("new", row.next);
  if (json.Key("change"); row.base == 0) {
    json.Write(nullptr);
  } else {
    WriteJson(json, row.change);
  }
  json.Field("verdict", VerdictName(row.verdict)).Field("impact", row.impact);
  json.Field("detectable", row.detectable).EndObject();
}

}  // namespace

Result<Scale> ParseScale(std::string_view text) {
  const auto* name = std::ranges::find(kScaleNames, text);
  if (name != kScaleNames.end()) return static_cast<Scale>(name - kScaleNames.begin());
  return Fail(ErrorCode::kUsage, "'{}' is not a scale; choose typical, share, second or none",
              text);
}

std::string_view ScaleName(Scale scale) { return kScaleNames.at(static_cast<int>(scale)); }

std::string_view VerdictName(Verdict verdict) {
  return verdict == Verdict::kMore ? "more" : verdict == Verdict::kLess ? "less" : "unclear";
}

Result<DiffRun> ReadDiffRun(Source& source, const Selection& selection, const Grouping& by) {
  const Query& query = selection.query;
  ASSIGN_OR_RETURN(Profile profile, ReadInBlocks(source, query, by));
  std::optional<Tally> unfiltered;
  if (!selection.filter.empty()) unfiltered = TallyProfile(profile, by);
  selection.filter.Apply(profile);
  if (profile.Total().sum <= 0) {
    return Fail(ErrorCode::kNotFound, "{}", ExplainEmpty(source, selection));
  }
  ASSIGN_OR_RETURN(const auto elapsed, ReadMeasure(source, query, measures::kElapsed));
  ASSIGN_OR_RETURN(const auto machine_time, ReadMeasure(source, query, measures::kMachineTime));
  return DiffRun{.tally = TallyProfile(profile, by),
                 .unfiltered = std::move(unfiltered),
                 .complete = elapsed.value_or(0) > 0 && query.range == TimeRange{},
                 .timed = machine_time.value_or(0) > 0,
                 .notes = profile.notes};
}

Result<Diff> QueryDiff(std::span<const DiffInput> base, std::span<const DiffInput> next,
                       const DiffOptions& options) {
  ASSIGN_OR_RETURN(const auto base_runs, ReadRuns(base, options.by));
  ASSIGN_OR_RETURN(const auto next_runs, ReadRuns(next, options.by));
  RETURN_IF_ERROR(RefuseOtherUnits(base_runs.front().tally.type, base_runs));
  RETURN_IF_ERROR(RefuseOtherUnits(base_runs.front().tally.type, next_runs));
  return ComputeDiff(base_runs, next_runs, options);
}

Result<Diff> QueryDiff(Source& source, const Selection& base, const Selection& next,
                       const DiffOptions& options) {
  const DiffInput base_input{&source, base, "the base"};
  const DiffInput next_input{&source, next, "the new side"};
  return QueryDiff({&base_input, 1}, {&next_input, 1}, options);
}

void WriteJson(JsonWriter& json, const Diff& diff) {
  WriteTypeFields(json.BeginObject(), diff.type);
  json.Field("by", diff.by.ToString()).Field("scale", ScaleName(diff.scale));
  WriteJson(json.Field("factor", diff.factor).Key("overall"), diff.overall);
  WriteSide(json.Key("base"), diff.base);
  WriteSide(json.Key("new"), diff.next);
  if (json.Key("hidden"); !diff.hidden) {
    json.Write(nullptr);
  } else {
    const Diff::Hidden& hidden = *diff.hidden;
    json.BeginObject().Field("name", hidden.name).Field("change", hidden.change);
    json.Field("impact", hidden.impact).Field("wanted_impact", hidden.wanted_impact);
    json.Field("more_data", hidden.more_data).Field("needs_more_runs", hidden.needs_more_runs);
    json.EndObject();
  }
  json.Key("notes").WriteArray(diff.notes).Key("rows").BeginArray();
  for (const Diff::Row& row : diff.rows) WriteRow(json, row);
  json.EndArray().EndObject();
}

}  // namespace pilotlight
