#include "reports/growth/report.h"

#include "profile/labels.h"
#include "query/steps.h"

namespace pilotlight {

void GrowthReport::DeclareOptions(Flags& flags) {
  DeclareLimit(flags, "--stacks", "How many stacks; 0 for all (20)", limit_);
}

Result<Growth> GrowthReport::Compute(const Input& input, ReportContext&) {
  constexpr std::size_t kSteps = 40;
  Selection selection = input.selection;
  selection.while_observed = true;
  if (selection.type.empty()) selection.type = "heap";
  ASSIGN_OR_RETURN(const Profile totals, input.querier.Totals(selection.Unfiltered()));
  if (totals.type.aggregation != Aggregation::kGauge) {
    return Fail(ErrorCode::kUsage, "{} is not a snapshot, so it cannot grow; choose heap or rss",
                totals.type.name);
  }
  const Split split{.step = RoundStep(totals.range.length(), kSteps),
                    .labels = ServiceLabels({labels::kHost, labels::kPid})};
  ASSIGN_OR_RETURN(const Profile profile, input.querier.MergeFunctions(selection, split));
  return ComputeGrowth(profile, limit_, selection.own);
}

void GrowthReport::Describe(FieldVisitor& fields) {
  fields.Type(result_.type);
  fields.Field("times", result_.times, "The starts of the steps that have a snapshot");
  fields.Notes(result_.notes);
  fields.Objects("stacks", result_.sites, "The one that grew most first", [&](Growth::Site& site) {
    fields.Field("service", site.service.name);
    fields.FieldIf(!site.service.name_space.empty(), "namespace", site.service.name_space,
                   "The service, and its namespace if it has one");
    fields.Field("function", site.function);
    fields.Field("stack", site.stack,
                 "The innermost own function, and the stack, root first. Both are empty for `rss`");
    fields.Field("first", site.values.empty() ? 0 : site.values.front());
    fields.Field("last", site.values.empty() ? 0 : site.values.back());
    fields.Field("values", site.values, "The average in each step");
    fields.Field("gain", site.gain,
                 "What it grew by within each process, summed, so that a restart does not undo it");
    fields.Field("growing", site.growing,
                 "It was still growing when a process was last seen, as a leak or a cache that "
                 "fills does");
  });
}

}  // namespace pilotlight
