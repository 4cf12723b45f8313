#include "analysis/check/check.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/check/runtime_checks.h"
#include "analysis/check/stack_checks.h"
#include "analysis/statistics/intervals.h"
#include "analysis/units.h"
#include "base/text.h"

namespace pilotlight {
namespace {

constexpr double kMinSamples = 250;     // A share of a half is then known to 6 points.
constexpr double kAmpleSamples = 2400;  // And then to 2.
constexpr double kMinRunningShare = 0.5;
constexpr double kLostLimit = 0.005;
constexpr double kDowntimeLimit = 0.01;
constexpr double kMinObservedShare = 0.5;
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
    check.warnings.push_back({"few_samples", "there are no samples, so nothing can be ruled out",
                              check.type.name == "cpu" ? "record longer, or raise -F"
                                                       : "record longer, or choose another type"});
    return;
  }
  // Unequal weights make samples worth fewer; exact values are worth any number.
  const double effective = std::pow(static_cast<double>(total.sum), 2) / total.variance;
  if (!(effective < kMinSamples)) return;
  const double margin = CriticalValue(kAlpha) * 0.5 / std::sqrt(effective + 4);
  const std::string how_few =
      total.count < kMinSamples
          ? fmt::format("only {} sample{}", FormatCount(total.count), total.count == 1 ? "" : "s")
          : fmt::format("a few large samples outweigh the rest: {} are only as good as {:.0f}",
                        FormatCount(total.count), effective);
  check.warnings.push_back(
      {"few_samples",
       fmt::format("{}, so a share can be off by {:.0f} points", how_few, margin * 100),
       fmt::format("to be within 2 points, take {:.0f} times as many samples: record longer{}",
                   kAmpleSamples / std::max(effective, 1.0),
                   check.type.name == "cpu" ? ", or raise -F" : "")});
}

void CheckRunning(const CaptureFacts& facts, Check& check) {
  if (!facts.sampled_cpu || facts.elapsed.value_or(0) <= 0) return;
  const double running = facts.kernel_cpu.value_or(static_cast<double>(facts.sampled_cpu->sum));
  check.running_share = running / *facts.elapsed;
  if (check.running_share >= kMinRunningShare) return;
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

struct LossCause {
  std::string_view reason;
  std::string_view cause;
  std::string_view remedy;
};

// The last also stands for samples that were stored without a reason.
constexpr auto kLossCauses = std::to_array<LossCause>({
    {"disk_full", "the disk was full, so some stretches of time are missing",
     "free some space on the disk of the store or spool, or give the store --max-disk"},
    {"spool_full", "the server was away for longer than the spool could hold",
     "bring the server back sooner, or raise --spool-size"},
    {"rejected", "the server refused them", "see the agent's log for its reason"},
    {"write_failed", "the store could not take them", "see the log of the store for its reason"},
    {"slow_store", "the store could not keep up", "give the store a faster disk, or more CPU"},
    {"buffer_full", "the busiest moments are undercounted",
     "lower -F, or leave the profiler more CPU"},
});

void CheckLosses(const CaptureFacts& facts, TimeRange range, Check& check) {
  const auto lost = static_cast<double>(facts.lost_samples.value_or(0));
  const double lost_share = lost / (lost + static_cast<double>(check.quality.samples.value_or(0)));
  if (lost_share >= kLostLimit) {
    const LossCause& cause = *std::ranges::find(kLossCauses.begin(), kLossCauses.end() - 1,
                                                facts.main_loss, &LossCause::reason);
    check.warnings.push_back(
        {"lost_samples",
         fmt::format("{} samples were lost, up to {} of these; {}",
                     FormatCount(*facts.lost_samples), FormatShare(lost_share), cause.cause),
         std::string(cause.remedy)});
  }
  if (facts.downtime >
      std::max(kDowntimeLimit * static_cast<double>(range.length().count()), 1e9)) {
    check.warnings.push_back(
        {"gaps",
         fmt::format("the profiler was not running for {} of these {}, so totals lack that time; "
                     "averages leave it out",
                     FormatNanos(facts.downtime), FormatDuration(range.length())),
         "choose a range without gaps, which the history shows"});
  }
  if (facts.observed_share < kMinObservedShare) {
    check.warnings.push_back(
        {"holes",
         fmt::format(
             "these profiles cover only {} of the time range, and averages take the rest as zero",
             FormatShare(facts.observed_share)),
         "'pilotlight top' also gives the rate while observed"});
  }
  if (facts.thinned_time.value_or(0) >
      kThinnedLimit * static_cast<double>(range.length().count())) {
    check.warnings.push_back(
        {"thinned",
         fmt::format("for {} the profiler sampled less than asked, to keep to its budget; totals "
                     "are still right, but less precise",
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

}  // namespace

Check CheckProfile(const Profile& profile, const CaptureFacts& facts) {
  Check check{
      .type = profile.type, .quality = QualityMeter().Add(profile).Get(), .notes = profile.notes};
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

}  // namespace pilotlight
