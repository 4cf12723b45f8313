#include "reports/threads/report.h"

#include <algorithm>

#include "profile/labels.h"
#include "query/steps.h"

namespace pilotlight {
namespace {

constexpr std::array<std::string_view, 3> kTypes{"cpu", "runqueue", "offcpu"};
constexpr std::size_t kUsualSteps = 200;
constexpr std::int64_t kMaxSteps = 2000;

}  // namespace

void ThreadsReport::DeclareOptions(Flags& flags) {
  flags.Add("--step", "DURATION", "The time per point (a round one that suits the range)", step_);
  DeclareLimit(flags, "--threads", "How many of the busiest threads; 0 for all (20)", limit_);
}

Result<ThreadLanes> ThreadsReport::Compute(const Input& input, ReportContext&) {
  const auto& [querier, selection, title] = input;
  const TimeRange range = selection.range.Intersect(querier.range());
  ThreadLanes lanes;
  ASSIGN_OR_RETURN(lanes.step, ChooseStep(step_, range.length(), kUsualSteps, kMaxSteps));
  Split split{.step = lanes.step, .spread = true};
  for (const auto name : {labels::kHost, labels::kService, labels::kTid, labels::kThread}) {
    split.labels.emplace_back(name);
  }
  split.labels.emplace_back("wait");
  std::array<Profile, kTypes.size()> totals;
  for (std::size_t state = 0; state < kTypes.size() && !range.empty(); ++state) {
    const Selection of_state{std::string(kTypes[state]), selection.selector, range};
    if (const auto type = querier.TypeOf(of_state); !type || type->unit != "nanoseconds") continue;
    lanes.start = split.BlockOf(range.from);
    lanes.has_waits |= state > 0;
    ASSIGN_OR_RETURN(totals[state], querier.Totals(of_state, split));
    if (lanes.notes.empty()) lanes.notes = totals[state].notes;
  }
  AddLanes(lanes, totals, range.to, limit_);
  if (lanes.thread_count == 0) {
    lanes.notes.emplace_back(
        "no cpu or offcpu sample in this selection says which thread it is of");
  }
  return lanes;
}

void ThreadsReport::Describe(FieldVisitor& fields) {
  fields.Field("from", result_.start);
  fields.Field("step_seconds", result_.step, "The first step's start, and its length");
  fields.Field("waits", result_.has_waits, "False if only `cpu` was collected");
  fields.Field("thread_count", result_.thread_count, "Before `n`");
  fields.Notes(result_.notes);
  fields.Objects(
      "threads", result_.lanes, "The one that ran longest first", [&](ThreadLanes::Lane& lane) {
        fields.Field("tid", lane.tid);
        fields.Field("thread", lane.thread);
        fields.Field("service", lane.service);
        fields.Field("host", lane.host, "Its labels");
        fields.Field("running", lane.states[0]);
        fields.Field("runnable", lane.states[1]);
        fields.Field("blocked", lane.states[2], "Nanoseconds in each step");
        fields.Field("idle", lane.idle, "The part of `blocked` in which it rested between jobs");
      });
}

}  // namespace pilotlight
