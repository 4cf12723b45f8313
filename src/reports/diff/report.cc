#include "reports/diff/report.h"

#include <algorithm>

#include "base/text.h"
#include "reports/deploys/report.h"
#include "reports/deploys/warm_side.h"
#include "reports/diff/text.h"

namespace pilotlight {
namespace {

Result<Scale> ParseScale(std::string_view text) {
  const auto* name = std::ranges::find(kScaleNames, text);
  if (name != kScaleNames.end()) return static_cast<Scale>(name - kScaleNames.begin());
  return Fail(ErrorCode::kUsage, "'{}' is not a scale; choose typical, share, second or none",
              text);
}

Result<Diff> CompareRuns(std::span<const DiffRun> base, std::span<const DiffRun> next,
                         const DiffOptions& options) {
  const ProfileType& type = base.front().tally.type;
  for (const auto& side : {base, next}) {
    for (const DiffRun& run : side) {
      const ProfileType& other = run.tally.type;
      if (other.unit == type.unit && other.aggregation == type.aggregation) continue;
      return Fail(ErrorCode::kBadData,
                  "{} in {} cannot be compared with {} in {}; choose a type that all sides have",
                  type.name, type.unit, other.name, other.unit);
    }
  }
  return ComputeDiff(base, next, options);
}

Result<Comparison> OpenLastDeploy(const ReportContext::Input& input) {
  ASSIGN_OR_RETURN(const Deploy deploy, QueryLastDeploy(input.querier, input.selection));
  const auto open = [&](const Deploy::Side& side) -> Result<ReportContext::Input> {
    ReportContext::Input opened = input;
    opened.selection.selector = side.where;
    opened.selection.range = side.range;
    opened.selection.while_observed = true;
    if (!input.querier.HasType("cpu")) return opened;
    ASSIGN_OR_RETURN(const auto warm,
                     ReadWarmSide(input.querier, input.selection.OfType("cpu"), side));
    if (warm) opened.selection.range = warm->selection.range;
    return opened;
  };
  ASSIGN_OR_RETURN(const ReportContext::Input next, open(deploy.after));
  ASSIGN_OR_RETURN(const ReportContext::Input base, open(deploy.before));
  return Comparison{
      {next},
      {base},
      fmt::format("the new side is {} since {}, and the base is {}", deploy.service.Title(),
                  deploy.Name(),
                  deploy.before.release.empty() ? "what ran before" : deploy.before.release)};
}

// With further files, each is one run, and is read whole.
Result<Comparison::Side> OpenSide(SelectionParameters parameters, std::vector<std::string> files,
                                  ReportContext& context) {
  if (!files.empty()) parameters.from = parameters.to = std::nullopt;
  files.insert(files.begin(), parameters.file);
  Comparison::Side side;
  for (std::string& file : files) {
    parameters.file = std::move(file);
    ASSIGN_OR_RETURN(ReportContext::Input run, context.Open(parameters));
    run.selection.while_observed = true;  // Memory is compared by what was held while it ran.
    side.push_back(std::move(run));
  }
  return side;
}

Result<std::vector<DiffRun>> ReadSide(const Comparison::Side& side, const Grouping& by) {
  std::vector<DiffRun> runs;
  for (const ReportContext::Input& input : side) {
    Result<DiffRun> run = QueryDiffRun(input.querier, input.selection, by);
    if (!run) return Fail(side.size() > 1 ? run.error().While(input.title) : run.error());
    runs.push_back(*std::move(run));
  }
  return runs;
}

void DescribeSide(FieldVisitor& fields, Diff::Side& side) {
  std::optional seconds = side.seconds > 1e-3 ? std::optional(side.seconds) : std::nullopt;
  fields.Field("runs", side.runs);
  fields.Field("total", side.total);
  fields.Field("seconds", seconds);
  fields.Field("samples", side.samples, "The total and the seconds are means over the runs");
  side.seconds = seconds.value_or(0);
}

void DescribeRow(FieldVisitor& fields, Diff::Row& row) {
  fields.Field("name", row.name);
  fields.Field("base", row.base);
  fields.Field("new", row.next, "Self values as measured, the mean over the runs");
  std::optional change = row.base == 0 ? std::nullopt : std::optional(row.change);
  fields.Field("change", change, "An estimate after scaling; null for a new function");
  row.change = change.value_or(Estimate());
  fields.Field("verdict", OneOf{row.verdict, kVerdictNames}, "`more`, `less` or `unclear`");
  fields.Field("impact", row.impact, "The change as a share of the base's total");
  fields.Field("detectable", Nullable(row.detectable),
               "The growth that would be found four times in five");
}

}  // namespace

void BaseParameters::Declare(Flags& flags) {
  flags.AddParsed("--base-where", "SELECTOR", "The base's selector, if it differs", given.where,
                  Selector::Parse);
  flags.AddParsed("--base-from", "TIME", "The start of the base's time range, if that differs",
                  given.from, TimeSpec::Parse);
  flags.AddParsed("--base-to", "TIME", "The end of the base's time range", given.to,
                  TimeSpec::Parse);
  flags.AddSwitch("--deploy",
                  "Compare the selected service's last deploy or restart with what ran before it",
                  deploy);
  flags.Add("--base-file", "ID", "The base's opened file", given.file).url_only = true;
  flags
      .Add("--extra-file", "ID", "An opened file with another run of the new side; may be repeated",
           extra_files)
      .url_only = true;
  flags.Add("--base-extra-file", "ID", "The same for the base", base_extra_files).url_only = true;
}

Result<Comparison> Comparison::Open(const ReportContext::Input& next,
                                    SelectionParameters parameters, const BaseParameters& base,
                                    ReportContext& context) {
  const SelectionParameters& given = base.given;
  const bool has_base = given.where || given.from || given.to || !given.file.empty();
  if (base.deploy && has_base) {
    return Fail(ErrorCode::kUsage, "--deploy chooses the base itself; leave out it or --base-*");
  }
  if (!has_base && !(base.extra_files.empty() && base.base_extra_files.empty())) {
    return Fail(ErrorCode::kUsage,
                "extra files are further runs; give the base's first as base_file");
  }
  if (base.deploy) return OpenLastDeploy(next);
  if (!has_base) {
    if (!next.querier.HasType("before") || !next.querier.HasType("after"))
      return NothingToCompare();
    Comparison columns{{next}, {next}};
    columns.next.front().selection.type = "after";
    columns.base.front().selection.type = "before";
    return columns;
  }
  ASSIGN_OR_RETURN(Side next_side, OpenSide(parameters, base.extra_files, context));
  if (given.where) parameters.where = given.where;
  if (given.from || given.to)
    std::tie(parameters.from, parameters.to) = std::tie(given.from, given.to);
  if (!given.file.empty()) parameters.file = given.file;
  Result<Side> base_side = OpenSide(parameters, base.base_extra_files, context);
  if (!base_side) return Fail(base_side.error().While("the base"));
  return Comparison{std::move(next_side), *std::move(base_side)};
}

Result<Diff> Comparison::Compute(DiffOptions options) const {
  const auto base_runs = ReadSide(base, options.by);
  if (!base_runs) return Fail(base_runs.error().While("the base"));
  const auto next_runs = ReadSide(next, options.by);
  if (!next_runs) return Fail(next_runs.error().While("the new side"));
  const auto is_service = [](const std::vector<DiffRun>& runs) {
    return runs.size() == 1 && runs.front().lifetime > 0ns;
  };
  options.services = is_service(*base_runs) && is_service(*next_runs);
  ASSIGN_OR_RETURN(Diff diff, CompareRuns(*base_runs, *next_runs, options));
  if (!note.empty()) diff.notes.insert(diff.notes.begin(), note);
  return diff;
}

std::unexpected<Error> NothingToCompare() {
  return Fail(
      ErrorCode::kUsage,
      "nothing to compare with; give BASE NEW, or pick the base in one source with --deploy, "
      "--base-where, --base-from or --base-to (in a URL: deploy, base_where, base_from, base_to or "
      "base_file)");
}

void DeclareScale(Flags& flags, Scale& scale) {
  flags
      .AddParsed("--scale", "WHAT", "What is held equal: typical (default), share, second or none",
                 scale, ParseScale)
      .words = "typical share second none";
}

void DiffReport::DeclareOptions(Flags& flags) {
  base_.Declare(flags);
  DeclareScale(flags, options_.scale);
  DeclareGrouping(flags, options_.by);
  flags.Add("--fail-above", "SHARE",
            "Exit 3 if a row is 'more' by over this share of the base's total; also the change "
            "that you want to be able to see",
            [this](const std::string& text) -> Result<> {
              ASSIGN_OR_RETURN(options_.wanted_share, ParseShare(text));
              fail_above_ = options_.wanted_share;
              return {};
            });
  flags
      .AddCount("--n", "COUNT", "At most this many of the rows that are within noise (all)", limit_)
      .url_only = true;
}

Result<> DiffReport::Compare(std::span<const DiffRun> base, std::span<const DiffRun> next) {
  ASSIGN_OR_RETURN(result_, CompareRuns(base, next, options_));
  return {};
}

Result<Diff> DiffReport::Compute(const Input& input, ReportContext& context) {
  ASSIGN_OR_RETURN(const Comparison sides, Comparison::Open(input, selection_, base_, context));
  ASSIGN_OR_RETURN(Diff diff, sides.Compute(options_));
  std::size_t unclear = 0;
  std::erase_if(diff.rows, [&](const Diff::Row& row) {
    return limit_ != 0 && row.verdict == Verdict::kUnclear && ++unclear > limit_;
  });
  return diff;
}

void DiffReport::Print(Terminal& terminal, std::string_view) const {
  PrintDiff(terminal, result_, limit_);
}

void DiffReport::Describe(FieldVisitor& fields) {
  Diff& diff = result_;
  fields.Type(diff.type);
  fields.Field("by", diff.by, "What a row is");
  fields.Field("scale", OneOf{diff.scale, kScaleNames});
  fields.Field("factor", diff.factor,
               "The scale that was applied, and what it multiplies the base by");
  fields.Field("overall", diff.overall,
               "An estimate of the total's change, before scaling; 0.1 is 10% more");
  fields.Field("per_second", diff.per_second,
               "True between services: `overall` is then per second that each side ran");
  fields.Object("base", "The base", [&] { DescribeSide(fields, diff.base); });
  fields.Object("new", "The new side", [&] { DescribeSide(fields, diff.next); });
  fields.ObjectOrNull("hidden", diff.hidden, "The largest growth that could have gone unnoticed",
                      [&](Diff::Hidden& hidden) {
                        fields.Field("name", hidden.name);
                        fields.Field("change", hidden.change);
                        fields.Field("impact", hidden.impact, "As in a row");
                        fields.Field("wanted_impact", hidden.wanted_impact);
                        fields.Field("more_data", hidden.more_data);
                        fields.Field("needs_more_runs", hidden.needs_more_runs,
                                     "This impact would show with so many times the data, in more "
                                     "runs if longer ones would not do");
                      });
  fields.Notes(diff.notes);
  fields.Objects("rows", diff.rows, "Largest first",
                 [&](Diff::Row& row) { DescribeRow(fields, row); });
}

}  // namespace pilotlight
