#include "reports/check/report.h"

#include <algorithm>

#include "analysis/units.h"
#include "query/explain_empty.h"
#include "reports/check/facts.h"
#include "reports/top/report.h"
#include "reports/top/text.h"

namespace pilotlight {

Result<Check> QueryCheck(Querier& querier, const Selection& selection) {
  ASSIGN_OR_RETURN(const auto stacks, ReadStacks(querier, selection));
  const Profile& profile = stacks->profile;
  Selection unfiltered = selection.OfType(profile.type.name);
  unfiltered.while_observed = true;
  ASSIGN_OR_RETURN(const CaptureFacts facts, ReadCaptureFacts(querier, unfiltered, *stacks));
  Check check = CheckProfile(profile, facts);
  if (profile.type.name == "heap") RETURN_IF_ERROR(CompareWithResident(querier, unfiltered, check));
  if (profile.rows.empty()) {
    check.notes.push_back(ExplainEmpty(querier, selection));
    // Recording longer does not help where nothing was watched.
    const auto none = std::ranges::find(check.warnings, "few_samples", &Check::Warning::kind);
    const bool of_memory =
        profile.type.name.starts_with("heap") || profile.type.name.starts_with("alloc");
    if (none != check.warnings.end() && of_memory) none->remedy = check.notes.back();
  }
  return check;
}

void DescribeCheck(FieldVisitor& fields, Check& check) {
  fields.Type(check.type);
  DescribeQuality(fields, check.quality);
  fields.Field("overhead_share", Nullable(check.overhead_share),
               "What profiling took of the machine");
  fields.Field("running_share", Nullable(check.running_share), "CPU time over elapsed time");
  fields.Field("sampled_share", Nullable(check.sampled_share),
               "Sampled CPU time over the kernel's count");
  fields.Objects("unnamed", check.unnamed, "Binaries with nameless code, largest first",
                 [&](Check::UnnamedBinary& binary) {
                   fields.Field("path", binary.path);
                   fields.Field("build_id", binary.build_id);
                   fields.Field("share", binary.share, "The share is of the profile");
                 });
  fields.Notes(check.notes);
  fields.Objects("warnings", check.warnings, "Empty for a profile that can be trusted",
                 [&](Check::Warning& warning) {
                   fields.Field("kind", warning.kind);
                   fields.Field("message", warning.message);
                   fields.Field("remedy", warning.remedy,
                                "[Reading](reading.md#check) lists the kinds");
                 });
}

void PrintWarnings(Terminal& terminal, const Check& check) {
  for (const Check::Warning& warning : check.warnings) {
    terminal.Write("warning: ", Tone::kCaution).Line(warning.message, Tone::kPlain, 9);
    terminal.Write(" remedy: ", Tone::kFaint).Line(warning.remedy, Tone::kPlain, 9);
  }
}

Result<Check> CheckReport::Compute(const Input& input, ReportContext&) {
  return QueryCheck(input.querier, input.selection);
}

void CheckReport::Describe(FieldVisitor& fields) { DescribeCheck(fields, result_); }

void CheckReport::Print(Terminal& terminal, std::string_view) const {
  const Check& check = result_;
  terminal.Line(fmt::format("{}: {}", check.type.name, QualityLine(check.quality)), Tone::kStrong);
  const auto fact = [&terminal](fmt::format_string<std::string> text, double share) {
    if (!std::isnan(share)) terminal.Line(fmt::format(text, FormatShare(share)));
  };
  fact("CPU time was {} of elapsed time", check.running_share);
  fact("the samples add up to {} of the CPU time that the kernel counted", check.sampled_share);
  fact("profiling took {} of the machine", check.overhead_share);
  terminal.Line();
  if (check.warnings.empty()) terminal.Line("no warnings", Tone::kGood);
  PrintWarnings(terminal, check);
}

}  // namespace pilotlight
