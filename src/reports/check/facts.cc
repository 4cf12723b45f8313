#include "reports/check/facts.h"

#include <algorithm>

#include "analysis/units.h"
#include "profile/labels.h"
#include "profile/poll_failures.h"
#include "query/measures.h"
#include "query/observation.h"

namespace pilotlight {
namespace {

// Adds the facts that compare CPU time with elapsed time and with the kernel's counts.
Result<> ReadCpuFacts(Querier& querier, const Selection& selection, const LabelValueSets& values,
                      CaptureFacts& facts) {
  const bool whole_capture = selection.selector.matchers.empty() && selection.range == TimeRange{};
  if (whole_capture) {
    ASSIGN_OR_RETURN(facts.elapsed, ReadMeasure(querier, selection, measures::kElapsed));
    ASSIGN_OR_RETURN(facts.task_clock, ReadMeasure(querier, selection, measures::kCounter,
                                                   {Matcher::Equal("event", "task-clock")}));
    ASSIGN_OR_RETURN(facts.kernel_cpu, ReadMeasure(querier, selection, measures::kKernelCpu));
  }
  // An idle machine is nothing to warn of, but one mostly idle program is.
  const auto services = values.find(std::string(labels::kService));
  if (!facts.elapsed && services != values.end() && services->second.size() == 1) {
    // Without its waits, a program that sleeps at either end would seem to have been gone.
    const Selection alive =
        querier.HasType("offcpu") ? selection : Selection{"cpu", {}, selection.range};
    ASSIGN_OR_RETURN(const Duration lifetime, ReadLifetime(querier, alive));
    facts.elapsed = static_cast<double>(lifetime.count());
  }
  return {};
}

Result<> ReadRuntimeSamples(Querier& querier, const Selection& selection, CaptureFacts& facts) {
  ASSIGN_OR_RETURN(const auto totals, SplitMeasure(querier, selection, measures::kRuntimeSamples,
                                                   {.labels = {"runtime", "outcome"}}));
  if (!totals) return {};
  for (const Profile::Row& row : totals->rows) {
    facts.runtimes.push_back({std::string(totals->dictionary.LabelValue(row.labels, "runtime")),
                              std::string(totals->dictionary.LabelValue(row.labels, "outcome")),
                              static_cast<double>(row.value.sum)});
  }
  return {};
}

Result<> ReadPollFailures(Querier& querier, const Selection& selection, std::string_view type,
                          CaptureFacts& facts) {
  const Split split{.labels = {std::string(labels::kService), "runtime", "reason"}};
  ASSIGN_OR_RETURN(const auto totals,
                   SplitMeasure(querier, selection, measures::kPollFailures, split,
                                {Matcher::Equal("type", type == "wall" ? "offcpu" : type)}));
  if (!totals) return {};
  for (const Profile::Row& row : totals->rows) {
    const auto label = [&](std::string_view name) {
      return std::string(totals->dictionary.LabelValue(row.labels, name));
    };
    facts.poll_failures.push_back({label(labels::kService), label("runtime"), label("reason")});
  }
  return {};
}

}  // namespace

Result<CaptureFacts> ReadCaptureFacts(Querier& querier, const Selection& selection,
                                      const Stacks& stacks) {
  ASSIGN_OR_RETURN(LabelValueSets values, querier.Labels(selection));
  const std::set<std::string>& origins = values[std::string(labels::kSource)];
  CaptureFacts facts{.captured = origins.size() == 1 && origins.contains("capture")};
  for (const ProfileType& type : querier.types()) facts.types.push_back(type.name);
  ASSIGN_OR_RETURN(const Observation observation, Observe(querier, selection));
  facts.downtime = static_cast<double>(observation.gaps.LengthWithin().count());
  // A gauge is not taken as zero between its snapshots.
  if (stacks.profile.type.aggregation == Aggregation::kSum && observation.Counted() > 1ms) {
    facts.observed_share = ToSeconds(observation.observed.LengthWithin(observation.range)) /
                           ToSeconds(observation.Counted());
  }
  if (!origins.empty() && !origins.contains("capture")) return facts;

  ASSIGN_OR_RETURN(const SampleLoss lost, ReadLostSamples(querier, selection));
  facts.lost_samples = lost.count;
  facts.main_loss = lost.main_reason;
  ASSIGN_OR_RETURN(facts.overhead, ReadMeasure(querier, selection, measures::kOverhead));
  ASSIGN_OR_RETURN(facts.machine_time, ReadMeasure(querier, selection, measures::kMachineTime));
  ASSIGN_OR_RETURN(facts.thinned_time, ReadMeasure(querier, selection, measures::kThinnedTime));
  if (ComesFromSwitches(selection.type)) {
    ASSIGN_OR_RETURN(facts.unwatched_time,
                     ReadMeasure(querier, selection, measures::kUnwatchedTime));
  }
  RETURN_IF_ERROR(ReadRuntimeSamples(querier, selection, facts));
  RETURN_IF_ERROR(ReadPollFailures(querier, selection, stacks.profile.type.name, facts));
  if (selection.type == "cpu" && (facts.captured || stacks.unfiltered_total == Value())) {
    facts.sampled_cpu = stacks.unfiltered_total;
    RETURN_IF_ERROR(ReadCpuFacts(querier, selection, values, facts));
  }
  return facts;
}

Result<> CompareWithResident(Querier& querier, const Selection& selection, Check& check) {
  const Split by_service{.labels = {std::string(labels::kService)}};
  ASSIGN_OR_RETURN(const auto sizes,
                   SplitMeasure(querier, selection, measures::kResident, by_service));
  if (!sizes) return {};
  ASSIGN_OR_RETURN(const Profile heaps, querier.Totals(selection, by_service));
  const auto service_of = [](const Profile& profile, const Profile::Row& row) {
    return profile.dictionary.LabelValue(row.labels, labels::kService);
  };
  double heap = 0;
  double resident = 0;
  for (const Profile::Row& size : sizes->rows) {
    for (const Profile::Row& row : heaps.rows) {
      if (service_of(heaps, row) != service_of(*sizes, size)) continue;
      heap += InUnit(row.value.sum, heaps.type);
      resident += InUnit(size.value.sum, sizes->type);
    }
  }
  if (resident <= 0) return {};
  check.notes.push_back(fmt::format(
      "the sampled heap, {}, is {} of the {} resident; {}", FormatAmount(heap, "bytes"),
      FormatShare(heap / resident), FormatAmount(resident, "bytes"),
      heap > resident ? "some of it has not been touched yet"
                      : "-t faults shows who touched the rest, such as files and stacks"));
  return {};
}

}  // namespace pilotlight
