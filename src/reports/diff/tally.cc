#include "reports/diff/tally.h"

#include "query/explain_empty.h"
#include "query/measures.h"
#include "query/observation.h"
#include "query/stacks.h"

namespace pilotlight {
namespace {

void DescribeAmount(FieldVisitor& fields, Tally::Amount& amount) {
  fields.Amount("self", amount.value);
  fields.Field("blocks", amount.by_block, "The sum, and its part in each block");
}

void DescribeTally(FieldVisitor& fields, Tally& tally) {
  fields.Type(tally.type);
  fields.Range(tally.range, "");
  fields.Field("blocks_are_times", tally.blocks_are_times,
               "Blocks are stretches of that range, or else hosts");
  DescribeAmount(fields, tally.all);
  fields.Objects("rows", tally.entries, "In no order", [&](Tally::Entry& entry) {
    fields.Field("name", entry.name);
    fields.Field("nameless_in", entry.nameless_in, "Code without a name has its binary's build id");
    DescribeAmount(fields, entry.self);
  });
}

}  // namespace

Result<DiffRun> QueryDiffRun(Querier& querier, const Selection& selection, const Grouping& by) {
  ASSIGN_OR_RETURN(
      const auto stacks,
      ReadStacks(querier, selection,
                 {.blocks = true, .lines = by.kind == Grouping::Kind::kLine, .label = by.label}));
  const Profile& profile = stacks->profile;
  if (profile.Total().sum <= 0)
    return Fail(ErrorCode::kNotFound, "{}", ExplainEmpty(querier, selection));
  ASSIGN_OR_RETURN(const auto elapsed, ReadMeasure(querier, selection, measures::kElapsed));
  ASSIGN_OR_RETURN(const auto machine_time,
                   ReadMeasure(querier, selection, measures::kMachineTime));
  DiffRun run{.tally = TallyRows(profile, profile.rows, by, selection.own),
              .complete = elapsed.value_or(0) > 0 && selection.range == TimeRange{},
              .timed = machine_time.value_or(0) > 0,
              .notes = profile.notes};
  if (!run.complete && profile.type.aggregation == Aggregation::kSum) {
    ASSIGN_OR_RETURN(run.lifetime, ReadLifetime(querier, selection));
  }
  if (!selection.filter.empty())
    run.unfiltered = TallyRows(profile, stacks->unfiltered_rows, by, selection.own);
  return run;
}

void TallyReport::DeclareOptions(Flags& flags) { DeclareGrouping(flags, by_); }

Result<DiffRun> TallyReport::Compute(const Input& input, ReportContext&) {
  Selection selection = input.selection;
  selection.while_observed = true;
  return QueryDiffRun(input.querier, selection, by_);
}

void TallyReport::Describe(FieldVisitor& fields) {
  DescribeTally(fields, result_.tally);
  fields.ObjectOrNull("unfiltered", result_.unfiltered, "The same before `focus` and `ignore`",
                      [&](Tally& tally) { DescribeTally(fields, tally); });
  fields.Field("complete", result_.complete);
  fields.Field("timed", result_.timed,
               "Whether it is a command from start to exit, and whether it was captured");
  fields.Field("lifetime_seconds", result_.lifetime,
               "For how long its service ran; 0 for a command or a file");
  fields.Notes(result_.notes);
}

}  // namespace pilotlight
