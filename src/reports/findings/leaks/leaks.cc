// Memory or tasks that keep growing within the life of one process, and kills for memory.

#include "reports/findings/leaks/leaks.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "profile/labels.h"
#include "profile/measures.h"
#include "profile/notes.h"
#include "reports/findings/leaks/summary.h"

namespace pilotlight::leaks {
namespace {

constexpr std::size_t kMaxSuspects = 200;

using Suspect = const std::pair<const LabelValues, Survey::Process>*;

std::vector<Suspect> ChooseSuspects(const Search& search, const Survey& survey) {
  std::vector<Suspect> suspects;
  for (const auto& entry : survey.processes) {
    if (entry.second.suspicion > 0) suspects.push_back(&entry);
  }
  // Those that lived long enough first, so that a host of brief programs crowds none out.
  std::ranges::stable_sort(suspects, std::greater(), [](Suspect suspect) {
    return std::pair(suspect->second.seen.length() > kProbation + 1min, suspect->second.suspicion);
  });
  for (std::size_t at = kMaxSuspects; at < suspects.size(); ++at) {
    search.Skip(ServiceId::Of(suspects[at]->first), "leaks",
                "too many processes are growing; select a service or a host");
  }
  suspects.resize(std::min(suspects.size(), kMaxSuspects));
  return suspects;
}

// One leak shows in every process that runs the code, though not all may have stacks.
std::vector<std::vector<Leak>> GroupSame(std::vector<Leak> leaks) {
  std::ranges::stable_sort(leaks, {}, [](const Leak& leak) { return leak.function.empty(); });
  std::vector<std::vector<Leak>> groups;
  for (Leak& leak : leaks) {
    const auto same = std::ranges::find_if(groups, [&](const std::vector<Leak>& group) {
      const Leak& first = group.front();
      const auto is_here = [&](const Leak& other) { return other.process == leak.process; };
      if (ServiceId::Of(first.process) != ServiceId::Of(leak.process) ||
          std::ranges::any_of(group, is_here) ||
          (first.gauge.role == Gauge::Role::kTasks) != (leak.gauge.role == Gauge::Role::kTasks)) {
        return false;
      }
      return first.function == leak.function ||
             (leak.function.empty() && leak.per_second.value < 4 * first.per_second.value);
    });
    (same == groups.end() ? groups.emplace_back() : *same).push_back(std::move(leak));
  }
  return groups;
}

// Services that have no gauge, and those that have not been watched for long enough.
Result<> ReportUnsearched(const Search& search, const Survey& survey, std::string_view named,
                          std::set<ServiceId> judged) {
  const bool is_recording = search.querier.HasType(measures::kCounter);
  std::map<ServiceId, TimeRange> longest;
  for (const auto& [labels, process] : survey.processes) {
    if (is_recording && process.has_stacks && process.seen.length() > kShortProbation) {
      judged.insert(ServiceId::Of(labels));
    }
    TimeRange& seen = longest.try_emplace(ServiceId::Of(labels), TimeRange::None()).first->second;
    if (process.seen.length() >= seen.length()) seen = process.seen;
  }
  for (const auto& [service, seen] : longest) {
    if (seen.length() < kProbation && seen.to >= survey.horizon.to && !judged.contains(service)) {
      search.Skip(service, "leaks",
                  fmt::format("growth must last for {} to tell a leak from start-up; watch longer",
                              FormatDuration(kProbation)));
    }
  }
  const Split by_service{.labels = ServiceLabels()};
  ASSIGN_OR_RETURN(const Profile others,
                   search.querier.Totals(search.selection.OfType(""), by_service));
  for (const auto& [values, group] : GroupRows(others, by_service.labels)) {
    const ServiceId service = ServiceId::Of(values);
    if (longest.contains(service) || service.name == "kernel") continue;
    if (!named.empty()) {
      search.Skip(service, fmt::format("leaks in {}", named),
                  "it was not collected there; leave out -t to search resident memory too");
      continue;
    }
    // A captured program that has no `rss` ran for less than a batch.
    ASSIGN_OR_RETURN(const Profile pushed,
                     search.querier.Totals(search.Around(service, search.selection.range)
                                               .OfType("")
                                               .With(Matcher::Equal(labels::kSource, "push"))));
    if (pushed.rows.empty()) continue;
    search.Skip(service, "leaks",
                "it sends no memory profile; run an agent on its host, or push its live heap");
  }
  return {};
}

}  // namespace
}  // namespace pilotlight::leaks

namespace pilotlight {

Result<> FindLeaks(Querier& querier, const Selection& selection, Findings& results) {
  using namespace leaks;
  std::vector<Gauge> gauges;
  std::vector<Gauge> searched;
  for (const ProfileType& type : querier.types()) {
    const std::optional<Gauge> gauge = Gauge::Of(type);
    if (gauge && !type.is_measure()) gauges.push_back(*gauge);
    if (gauge && (selection.type.empty() ? !type.is_measure() : type.name == selection.type)) {
      searched.push_back(*gauge);
    }
  }
  if (results.range.empty() || (searched.empty() && !selection.type.empty())) return {};
  Search search{querier, {}, selection, results};
  search.selection.while_observed = true;
  search.selection.range = results.range;

  ASSIGN_OR_RETURN(const Survey survey, SurveyProcesses(search, searched));
  ASSIGN_OR_RETURN(Kills kills, ReadKills(search, survey.horizon));
  std::vector<Leak> all;
  std::set<ServiceId> judged;
  for (const Suspect suspect : ChooseSuspects(search, survey)) {
    const LabelValues& process = suspect->first;
    ASSIGN_OR_RETURN(Verdict verdict, JudgeProcess(search, gauges, process, survey.horizon,
                                                   kills.contains(process)));
    if (!verdict.unsearched.empty())
      search.Skip(ServiceId::Of(process), "leaks", verdict.unsearched);
    if (!verdict.growing.empty() && suspect->second.seen.to >= survey.horizon.to) {
      AddNote(results.notes,
              fmt::format("{}{} is growing, but has slowed or has not lasted long enough to be a "
                          "leak; `history -t {}` shows its curve",
                          ServicePrefix(ServiceId::Of(process)), verdict.growing, verdict.growing));
    }
    for (Leak& leak : verdict.leaks) {
      if (leak.range.Intersect(results.range).empty()) continue;
      judged.insert(ServiceId::Of(process));
      all.push_back(std::move(leak));
    }
  }
  for (const std::vector<Leak>& same : GroupSame(all)) {
    ASSIGN_OR_RETURN(results.findings.emplace_back(), Summarise(search, same, all, survey, kills));
  }
  for (const Leak& leak : all) kills.erase(leak.process);  // Its finding tells of that.
  RETURN_IF_ERROR(ReportKills(search, gauges, kills));
  for (const Gauge& gauge : searched) {
    results.searched.push_back(fmt::format("leaks in {}", gauge.type.name));
  }
  return ReportUnsearched(search, survey, selection.type, std::move(judged));
}

}  // namespace pilotlight
