#include "analysis/check/check.h"

#include <algorithm>
#include <cmath>

#include "analysis/check/runtime_checks.h"
#include "analysis/check/stack_checks.h"
#include "analysis/json_fields.h"
#include "analysis/statistics/intervals.h"
#include "analysis/units.h"
#include "base/text.h"
#include "profile/labels.h"
#include "profile/measures.h"

namespace pilotlight {
namespace {

constexpr double kFewestSamples = 250;  // A share of a half is then known to 6 points.
constexpr double kAmpleSamples = 2400;  // And then to 2.
constexpr double kLeastRunningShare = 0.5;
constexpr double kLostLimit = 0.005;
constexpr double kThinnedLimit = 0.01;
constexpr double kOverheadLimit = 0.05;
constexpr double kStartUpNanos = 1e9;  // Reading binaries once is no reason to change a setting.
constexpr double kMismatchLimit = 0.1;

std::string FormatNanos(double nanos) { return FormatAmount(nanos, "nanoseconds"); }

void CheckSampleCount(const Value& total, Check& check) {
  if (!total.has_counts()) {
    check.warnings.push_back(
        {"no_counts", "the data does not say how many samples it holds, so its error is unknown",
         "compare several profiles with 'diff A B --vs C D', or use a format that keeps counts"});
    return;
  }
  if (total.count == 0) {
    check.warnings.push_back({"few_samples", "there are no samples", "record longer, or raise -F"});
    return;
  }
  // Unequal weights make samples worth fewer; exact values are worth any number.
  const double effective = std::pow(static_cast<double>(total.sum), 2) / total.variance;
  if (!(effective < kFewestSamples)) return;
  const double margin = CriticalValue(kAlpha) * 0.5 / std::sqrt(effective + 4);
  const std::string how_few =
      total.count < kFewestSamples
          ? fmt::format("only {} sample{}", FormatCount(total.count), total.count == 1 ? "" : "s")
          : fmt::format("{} samples of unequal weight count as only {:.0f}",
                        FormatCount(total.count), effective);
  check.warnings.push_back(
      {"few_samples",
       fmt::format("{}, so a share can be off by {:.0f} points", how_few, margin * 100),
       fmt::format("for 2 points take {:.0f} times as many samples: record longer{}",
                   kAmpleSamples / std::max(effective, 1.0),
                   check.type.name == "cpu" ? ", or raise -F" : "")});
}

void CheckRunning(const CaptureFacts& facts, Check& check) {
  if (!facts.sampled_cpu || facts.elapsed.value_or(0) <= 0) return;
  const double running = facts.kernel_cpu.value_or(static_cast<double>(facts.sampled_cpu->sum));
  check.running_share = running / *facts.elapsed;
  if (check.running_share >= kLeastRunningShare) return;
  check.warnings.push_back(
      {"off_cpu",
       fmt::format("it ran for {} of {}; the other {} of wall time was off-CPU, asleep or waiting, "
                   "which a CPU profile does not show",
                   FormatNanos(running), FormatNanos(*facts.elapsed),
                   FormatShare(1 - check.running_share)),
       std::ranges::count(facts.types, "offcpu") != 0
           ? "see the waiting too with 'pilotlight top -t wall --by caller'"
           : "record the waiting too, with -t wall"});
}

void CheckLosses(const CaptureFacts& facts, TimeRange range, Check& check) {
  const auto lost = static_cast<double>(facts.lost_samples.value_or(0));
  const double lost_share = lost / (lost + static_cast<double>(check.quality.samples.value_or(0)));
  if (lost_share >= kLostLimit) {
    check.warnings.push_back(
        {"lost_samples",
         fmt::format(
             "{} samples were lost, up to {} of these; the busiest moments are undercounted",
             FormatCount(*facts.lost_samples), FormatShare(lost_share)),
         "lower -F, or leave the profiler more CPU"});
  }
  if (facts.thinned_time.value_or(0) >
      kThinnedLimit * static_cast<double>(range.length().count())) {
    check.warnings.push_back(
        {"thinned",
         fmt::format("for {} the profiler sampled less than asked, to keep to its budget; weights "
                     "make up for it, so totals are right but less sure",
                     FormatNanos(*facts.thinned_time)),
         "raise --overhead-budget, or collect fewer types"});
  }
  if (facts.unwatched_time.value_or(0) >
      kThinnedLimit * static_cast<double>(range.length().count())) {
    check.warnings.push_back(
        {"unwatched",
         fmt::format(
             "for {} in all the profiler followed no waits, to keep to its budget; the rest "
             "is scaled up, so a rare wait may be missing or count too much",
             FormatNanos(*facts.unwatched_time)),
         "raise --overhead-budget, or use 'pilotlight record -t all', which has none"});
  }
}

void CheckOverhead(const CaptureFacts& facts, Check& check) {
  if (!facts.overhead || facts.machine_time.value_or(0) <= 0) return;
  check.overhead_share = *facts.overhead / *facts.machine_time;
  if (check.overhead_share < kOverheadLimit || *facts.overhead < kStartUpNanos) return;
  check.warnings.push_back(
      {"overhead",
       fmt::format(
           "profiling took {} of the machine's CPU time, enough to disturb what it measured",
           FormatShare(check.overhead_share)),
       "lower -F, or collect fewer types"});
}

void CheckAgreement(const CaptureFacts& facts, Check& check) {
  if (!facts.sampled_cpu) return;
  const auto sampled = static_cast<double>(facts.sampled_cpu->sum);
  if (facts.kernel_cpu.value_or(0) > 0) check.sampled_share = sampled / *facts.kernel_cpu;
  // Even with no sample at all, the kernel may have counted a few periods.
  const double noise = std::max(3 * std::sqrt(facts.sampled_cpu->variance), 50e6);
  for (const auto& [counted, counter] : {std::pair(facts.kernel_cpu, "the kernel"),
                                         std::pair(facts.task_clock, "the task-clock counter")}) {
    if (counted.value_or(0) <= 0) continue;
    if (!(std::abs(sampled - *counted) > std::max(kMismatchLimit * *counted, noise))) continue;
    check.warnings.push_back(
        {"cpu_mismatch",
         fmt::format("the samples add up to {} of CPU time, but {} counted {}",
                     FormatNanos(sampled), counter, FormatNanos(*counted)),
         sampled < *counted
             ? "record as root, which also samples the kernel and brief processes"
             : "a hypervisor may be taking CPU time away; trust shares over amounts"});
    return;
  }
}

// The part of `range` in which the selected processes lived, such as one version's. Without their
// waits, being asleep cannot be told from being gone.
Result<Duration> Lifetime(Source& source, Query query, TimeRange range, const CaptureFacts& facts) {
  constexpr int kBlocks = 100;
  if (query.selector.matchers.empty() || std::ranges::count(facts.types, "offcpu") == 0) {
    return range.length();
  }
  // Rollups can answer for whole minutes and hours.
  const Duration step = range.length() > kBlocks * 1h    ? 1h
                        : range.length() > kBlocks * 10s ? 1min
                                                         : 1s;
  Time first = range.to;
  Time last = range.from;
  for (const char* type : {"cpu", "offcpu"}) {
    query.type = type;
    ASSIGN_OR_RETURN(const Profile totals, source.Totals(query, {.step = step}));
    for (const Profile::Row& row : totals.rows) {
      first = std::min(first, row.block);
      last = std::max(last, row.block + totals.step);
    }
  }
  return std::min(last, range.to) - std::max(first, range.from);
}

// Adds the facts that compare CPU time with elapsed time and with the kernel's counts.
Result<> ReadCpuFacts(Source& source, const Query& query, const Catalog& catalog, TimeRange range,
                      CaptureFacts& facts) {
  const bool whole_capture = query.selector.matchers.empty() && query.range == TimeRange{};
  if (whole_capture) {
    ASSIGN_OR_RETURN(facts.elapsed, ReadMeasure(source, query, measures::kElapsed));
    ASSIGN_OR_RETURN(facts.task_clock, ReadMeasure(source, query, measures::kCounter,
                                                   {Matcher::Equal("event", "task-clock")}));
    ASSIGN_OR_RETURN(facts.kernel_cpu, ReadMeasure(source, query, measures::kKernelCpu));
  }
  // An idle machine is nothing to warn of, but one mostly idle program is.
  const auto services = catalog.labels.find(std::string(labels::kService));
  if (!facts.elapsed && services != catalog.labels.end() && services->second.size() == 1) {
    ASSIGN_OR_RETURN(const Duration lifetime, Lifetime(source, query, range, facts));
    facts.elapsed = static_cast<double>(lifetime.count());
  }
  return {};
}

// A note on how much of their resident memory the services with a sampled heap hold in it.
Result<> CompareWithResident(Source& source, const Query& query, Check& check) {
  const Split by_service{.labels = {std::string(labels::kService)}};
  ASSIGN_OR_RETURN(const auto sizes, SplitMeasure(source, query, measures::kResident, by_service));
  if (!sizes) return {};
  ASSIGN_OR_RETURN(const Profile heaps, source.Totals(query, by_service));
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

Result<CaptureFacts> ReadFacts(Source& source, Query query, const Profile& profile) {
  query.type = profile.type.name;
  ASSIGN_OR_RETURN(Catalog catalog, source.Describe(query, /*with_labels=*/true));
  const std::set<std::string>& origins = catalog.labels[std::string(labels::kSource)];
  CaptureFacts facts{.captured = origins.size() == 1 && origins.contains("capture")};
  for (const ProfileType& type : catalog.types) facts.types.push_back(type.name);
  if (!origins.empty() && !origins.contains("capture")) return facts;

  ASSIGN_OR_RETURN(facts.lost_samples, ReadLostSamples(source, query, query.type));
  ASSIGN_OR_RETURN(facts.overhead, ReadMeasure(source, query, measures::kOverhead));
  ASSIGN_OR_RETURN(facts.machine_time, ReadMeasure(source, query, measures::kMachineTime));
  ASSIGN_OR_RETURN(facts.thinned_time, ReadMeasure(source, query, measures::kThinnedTime));
  if (ComesFromSwitches(query.type)) {
    ASSIGN_OR_RETURN(facts.unwatched_time, ReadMeasure(source, query, measures::kUnwatchedTime));
  }
  ASSIGN_OR_RETURN(facts.runtimes, ReadRuntimeSamples(source, query));
  if (query.type == "cpu" && (facts.captured || profile.rows.empty())) {
    facts.sampled_cpu = profile.Total();
    RETURN_IF_ERROR(ReadCpuFacts(source, query, catalog, profile.range, facts));
  }
  return facts;
}

}  // namespace

Check CheckProfile(const Profile& profile, const CaptureFacts& facts) {
  Check check{.type = profile.type, .quality = QualityOf(profile), .notes = profile.notes};
  check.quality.lost_samples = facts.lost_samples;
  CheckRunning(facts, check);
  CheckSampleCount(profile.Total(), check);
  CheckLosses(facts, profile.range, check);
  CheckAgreement(facts, check);
  CheckOverhead(facts, check);
  CheckStacks(profile, facts, check);
  CheckRuntimes(facts, check);
  return check;
}

Result<Check> QueryCheck(Source& source, const Selection& selection) {
  ASSIGN_OR_RETURN(Profile profile, source.Merge(selection.query, {}));
  ASSIGN_OR_RETURN(const CaptureFacts facts, ReadFacts(source, selection.query, profile));
  selection.filter.Apply(profile);
  Check check = CheckProfile(profile, facts);
  if (profile.type.name == "heap") {
    RETURN_IF_ERROR(CompareWithResident(source, selection.query, check));
  }
  if (profile.rows.empty()) check.notes.push_back(ExplainEmpty(source, selection));
  return check;
}

void WriteJson(JsonWriter& json, const Check& check) {
  WriteTypeFields(json.BeginObject(), check.type);
  WriteFields(json, check.quality);
  json.Field("overhead_share", check.overhead_share).Field("running_share", check.running_share);
  json.Field("sampled_share", check.sampled_share).Key("unnamed").BeginArray();
  for (const auto& [path, build_id, share] : check.unnamed) {
    json.BeginObject().Field("path", path).Field("build_id", build_id).Field("share", share);
    json.EndObject();
  }
  json.EndArray().Key("notes").WriteArray(check.notes).Key("warnings").BeginArray();
  for (const auto& [kind, message, remedy] : check.warnings) {
    json.BeginObject().Field("kind", kind).Field("message", message).Field("remedy", remedy);
    json.EndObject();
  }
  json.EndArray().EndObject();
}

}  // namespace pilotlight
