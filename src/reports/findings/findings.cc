#include "reports/findings/findings.h"

#include <algorithm>
#include <array>

#include "profile/notes.h"
#include "query/explain_empty.h"
#include "query/services.h"
#include "reports/findings/event_loop.h"
#include "reports/findings/leaks/leaks.h"
#include "reports/findings/ranking.h"
#include "reports/findings/search.h"

namespace pilotlight {
namespace {

constexpr Duration kLateness = 10s;  // Two batches.

bool IsProfiler(std::string_view service) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"pilotlight", "pilotlight-up", "pilotlight-agent", "pilotlight-serve"});
  return std::ranges::count(kNames, service) != 0;
}

bool IsOneOf(const ProfileType& type, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, type.name) != 0;
}

bool IsSum(const ProfileType& type) { return type.aggregation == Aggregation::kSum; }

bool IsLock(const ProfileType& type, bool) {
  return type.name == "lock" && type.unit == "nanoseconds";
}

bool IsCpuTime(const ProfileType& type, bool) {
  return type.name == "cpu" && type.unit == "nanoseconds" && type.scale == 0;
}

bool IsOffCpu(const ProfileType& type, bool) { return type.name == "offcpu"; }

struct Finder {
  std::string_view sought;
  Result<> (*find)(const Search&);
  // `asked`: the user named this type, or it is the source's default.
  bool (*suits)(const ProfileType& type, bool asked);
};

constexpr auto kFinders = std::to_array<Finder>({
    // It goes on to the other types that suit, since CPU time tells their traffic.
    {"regressions", FindRegressions,
     [](const ProfileType& type, bool asked) { return IsSum(type) && asked; }},
    {"contention", FindContention, IsLock},
    {"deadlocks", FindLockStalls, IsLock},
    {"stalls", FindOtherStalls, IsOffCpu},
    {"blocked event loops", FindBlockedLoops, IsOffCpu},
    {"slow waits", FindSlowWaits, IsOffCpu},
    {"garbage collection", FindCollection, IsCpuTime},
    {"throttling", FindThrottling, IsCpuTime},
    {"spikes", FindSpikes,
     [](const ProfileType& type, bool asked) {
       return IsSum(type) && (asked || IsOneOf(type, {"cpu", "offcpu", "alloc"}));
     }},
});

Result<> SimplifyEvidence(Querier& querier, Finding& finding) {
  if (!finding.service.name_space.empty()) return {};
  const Selection namesakes{querier.HasType(finding.type) ? finding.type : "",
                            WithService({}, finding.service),
                            finding.range.Hull(finding.base_range)};
  ASSIGN_OR_RETURN(const std::set<std::string> names, ReadNamespacedNames(querier, namesakes));
  if (names.empty()) {
    DropEmptyNamespace(finding.where);
    DropEmptyNamespace(finding.base_where);
  }
  return {};
}

}  // namespace

Result<Findings> QueryFindings(Querier& querier, const Selection& selection) {
  ASSIGN_OR_RETURN(const ProfileType chosen, querier.TypeOf(selection));
  // Stores keep times to a millisecond, so the first sample may lie just before the start.
  TimeRange all = querier.range();
  if (!all.empty()) all.from = FloorTime(all.from, 1ms);
  Findings results{.range = all.Intersect(selection.range)};
  if (const Result<> searched = FindLeaks(querier, selection, results); !searched) {
    if (searched.error().code != ErrorCode::kTooLarge) RETURN_IF_ERROR(searched);
    results.unsearched.push_back({"leaks", searched.error().message, {ServiceId()}});
  }
  for (const Finder& finder : kFinders) {
    for (const ProfileType& type : querier.types()) {
      const bool asked = type.name == chosen.name;
      if (!asked && (type.is_measure() || !selection.type.empty())) continue;
      if (results.range.empty() || !finder.suits(type, asked)) continue;
      Search search{querier, type, selection, results, selection.type.empty()};
      search.selection.type = type.name;
      search.selection.while_observed = true;
      search.selection.range = results.range;
      const Result<> searched = finder.find(search);
      // The other kinds can still be found.
      if (!searched && searched.error().code == ErrorCode::kTooLarge) {
        search.Skip({}, finder.sought, searched.error().message);
        continue;
      }
      RETURN_IF_ERROR(searched);
      results.searched.push_back(fmt::format("{} in {}", finder.sought, type.name));
    }
  }
  if (selection.type.empty() && !results.range.empty()) {
    Search search{querier, chosen, selection.OfType(chosen.name), results};
    RETURN_IF_ERROR(NoteMissingWaits(search));
  }
  for (Finding& finding : results.findings) {
    finding.ongoing |=
        finding.kind != Finding::Kind::kSpike && finding.kind != Finding::Kind::kStall &&
        finding.kind != Finding::Kind::kOom && finding.range.to + kLateness >= Present(querier);
  }
  if (!AsksForProfiler(selection.selector)) {
    std::erase_if(results.findings,
                  [](const Finding& each) { return IsProfiler(each.service.name); });
    for (Unsearched& each : results.unsearched) {
      std::erase_if(each.services,
                    [](const ServiceId& service) { return IsProfiler(service.name); });
    }
    std::erase_if(results.unsearched, [](const Unsearched& each) { return each.services.empty(); });
  }
  RankFindings(results.findings);
  for (Finding& finding : results.findings) RETURN_IF_ERROR(SimplifyEvidence(querier, finding));
  RETURN_IF_ERROR(NoteEmptySelection(querier, selection, results));
  return results;
}

Time Present(const Querier& querier) { return std::min(querier.range().to, Now()); }

bool AsksForProfiler(const Selector& selector) {
  return std::ranges::any_of(selector.matchers, [](const Matcher& each) {
    return each.op() == Matcher::Op::kEqual && IsProfiler(each.value());
  });
}

Result<> NoteEmptySelection(Querier& querier, const Selection& selection, Findings& findings) {
  if (!findings.findings.empty()) return {};
  ASSIGN_OR_RETURN(const Profile totals, querier.Totals(selection));
  if (totals.rows.empty()) AddNote(findings.notes, ExplainEmpty(querier, selection));
  return {};
}

}  // namespace pilotlight
