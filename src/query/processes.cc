#include "query/processes.h"

#include <algorithm>
#include <map>

#include "profile/labels.h"
#include "profile/memory_types.h"
#include "query/steps.h"

namespace pilotlight {
namespace {

using Key = std::vector<std::string>;
using Lives = std::map<Key, ProcessLife>;

Result<Lives> ReadLives(Querier& querier, Selection selection, Duration step,
                        const std::vector<std::string>& names) {
  Lives lives;
  if (!querier.HasType(selection.type)) return lives;
  selection.while_observed = true;
  ASSIGN_OR_RETURN(const Profile totals,
                   querier.Totals(selection, {.step = step, .labels = names, .spread = true}));
  std::vector<ProcessLife*> life_of(totals.dictionary.label_set_count());
  for (const Profile::Row& row : totals.rows) {
    ProcessLife*& process = life_of[Index(row.labels)];
    if (process == nullptr) {
      Key key(names.size());
      for (std::size_t at = 0; at < names.size(); ++at) {
        key[at] = totals.dictionary.LabelValue(row.labels, names[at]);
      }
      process = &lives[key];
    }
    process->life = process->life.Hull({row.block, row.block + step});
    if (selection.type == "cpu") process->cpu_seconds += static_cast<double>(row.value.sum) / 1e9;
  }
  return lives;
}

}  // namespace

Result<std::vector<ProcessLife>> ReadProcesses(Querier& querier, const Selection& selection) {
  constexpr Duration kLongestBatch = 6s;
  const std::vector<std::string> names{std::string(labels::kHost), std::string(labels::kPid),
                                       std::string(labels::kExe)};
  const Duration step = std::max<Duration>(100ms, RoundStep(selection.range.length(), 1500));
  ASSIGN_OR_RETURN(Lives lives, ReadLives(querier, selection.OfType("cpu"), step, names));
  ASSIGN_OR_RETURN(const Lives resident,
                   ReadLives(querier, selection.OfType(memory_types::kRss), step, names));
  for (const auto& [key, seen] : resident) {
    TimeRange& life = lives[key].life;
    // A size holds for its whole batch, in which the first CPU sample marks the start better.
    if (life.empty() || life.from > seen.life.from + kLongestBatch) life.from = seen.life.from;
    life.to = std::max(life.to, seen.life.to);
  }
  std::vector<ProcessLife> processes;
  processes.reserve(lives.size());
  for (const auto& [key, process] : lives) {
    processes.push_back(
        {key[0], key[1], key[2], process.life.Intersect(selection.range), process.cpu_seconds});
  }
  std::ranges::stable_sort(processes, {}, [](const ProcessLife& each) { return each.life.from; });
  return processes;
}

Result<std::set<ServiceId>> ReadServicesWithNewProcesses(Querier& querier,
                                                         const Selection& selection) {
  const Selection signs =
      selection.OfType(querier.HasType(memory_types::kRss) ? memory_types::kRss : "cpu");
  ASSIGN_OR_RETURN(const Lives lives,
                   ReadLives(querier, signs, RoundStep(selection.range.length(), 48),
                             ServiceLabels({labels::kHost, labels::kPid})));
  std::map<std::pair<ServiceId, std::string>, Time> first_starts;
  std::set<ServiceId> services;
  for (const auto& [key, process] : lives) {
    const auto [first, added] =
        first_starts.try_emplace({ServiceId::Of(key), key[2]}, process.life.from);
    if (first->second != process.life.from) services.insert(ServiceId::Of(key));
  }
  return services;
}

}  // namespace pilotlight
