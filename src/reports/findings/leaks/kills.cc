#include "reports/findings/leaks/kills.h"

#include "analysis/units.h"
#include "profile/memory_types.h"
#include "query/steps.h"
#include "reports/findings/leaks/evidence.h"

namespace pilotlight::leaks {
namespace {

using namespace memory_types;

constexpr Duration kLongestStep = 1min;
constexpr Duration kJustBefore = 15s;     // Holds a whole batch.
constexpr double kKillCostSeconds = 600;  // Requests fail, and the next process starts cold.

std::string Bytes(double amount) { return FormatAmount(amount, "bytes"); }

// Names the function that held most, if a gauge has stacks.
Result<> AddLargestHolder(const Search& search, std::span<const Gauge> gauges,
                          const LabelValues& process, double peak, Finding& finding) {
  for (const Gauge& gauge : gauges) {
    if (gauge.role != Gauge::Role::kStacks) continue;
    Selection before = SelectGauge(search, gauge, process, finding.range);
    ASSIGN_OR_RETURN(const Profile all, search.querier.Totals(before, {.coverage = true}));
    if (all.covered.empty()) continue;
    before.range.from = all.covered.back().to - 100ms;
    ASSIGN_OR_RETURN(const Profile heap, search.querier.MergeFunctions(before));
    Blames blames = BlameFunctions(heap, before.own);
    std::erase_if(blames, [](const auto& entry) { return entry.first.starts_with('['); });
    if (blames.empty()) continue;
    const auto& [function, blame] = MostBlamed(blames);
    // What killed it came too suddenly for a snapshot, or from outside this heap.
    if (blame.amount < peak / 5) continue;
    finding.type = gauge.type.name;
    finding.function = function;
    finding.stack = blame.heaviest_stack;
    finding.summary += fmt::format("; just before, {} held {}", function, Bytes(blame.amount));
    break;
  }
  return {};
}

Result<Finding> Describe(const Search& search, std::span<const Gauge> gauges,
                         const LabelValues& process, const Kill& kill, std::size_t count) {
  const TimeRange before{kill.time - kill.within - kJustBefore, kill.time};
  Finding finding = search.Start(
      Finding::Kind::kOom, search.Around(ProcessLabels(), process, before), ServiceId::Of(process));
  finding.type = kRss;
  finding.unit = "bytes";
  finding.size = {kill.peak};
  finding.cost = kKillCostSeconds * static_cast<double>(count);
  finding.summary =
      fmt::format("{}the kernel killed process {} for want of memory, at {}",
                  ServicePrefix(ServiceId::Of(process)), process[kPid], Bytes(kill.peak));
  ASSIGN_OR_RETURN(const auto limit, ReadLast(search, kCgroupLimit, process, before));
  if (limit) finding.summary += fmt::format(" under a limit of {}", Bytes(*limit));
  finding.limit = limit.value_or(0);
  RETURN_IF_ERROR(AddLargestHolder(search, gauges, process, kill.peak, finding));
  ASSIGN_OR_RETURN(const auto resident, ReadLast(search, kRss, process, before));
  if (resident && finding.function.empty()) {
    finding.summary += fmt::format("; seconds before, it had {}", Bytes(*resident));
  }
  if (count > 1) finding.summary += fmt::format(". That is the last of {} kills", count);
  return finding;
}

}  // namespace

Result<Kills> ReadKills(const Search& search, TimeRange range) {
  Kills kills;
  if (!search.querier.HasType(kOomPeak)) return kills;
  const Split split{.step = std::min<Duration>(RoundStep(range.length(), 10'000), kLongestStep),
                    .labels = ProcessLabels()};
  ASSIGN_OR_RETURN(const Profile peaks,
                   search.querier.Totals(search.Around({}, {}, range).OfType(kOomPeak), split));
  for (const auto& [process, group] : GroupRows(peaks, ProcessLabels())) {
    kills[process] = {std::min(group.seen.to, range.to), InUnit(group.value.sum, peaks.type),
                      split.step};
  }
  return kills;
}

Result<> ReportKills(const Search& search, std::span<const Gauge> gauges, const Kills& kills) {
  std::map<ServiceId, std::vector<const Kills::value_type*>> by_service;
  for (const auto& entry : kills) {
    if (search.selection.range.Contains(entry.second.time - 1ns)) {
      by_service[ServiceId::Of(entry.first)].push_back(&entry);
    }
  }
  for (const auto& [service, all] : by_service) {
    const auto& [process, kill] =
        *std::ranges::max(all, {}, [](const auto* entry) { return entry->second.time; });
    ASSIGN_OR_RETURN(search.results.findings.emplace_back(),
                     Describe(search, gauges, process, kill, all.size()));
  }
  return {};
}

}  // namespace pilotlight::leaks
