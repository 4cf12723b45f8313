// Threads that each wait for a lock that the next one holds.

#include <algorithm>
#include <set>

#include "analysis/routines.h"
#include "analysis/units.h"
#include "base/text.h"
#include "profile/labels.h"
#include "profile/task_slot.h"
#include "reports/findings/long_waits.h"
#include "reports/findings/words.h"

namespace pilotlight {
namespace {

constexpr Duration kMinLength = 3s;  // Of the whole cycle; a timeout may break a shorter one.
constexpr Duration kLook = 2s;
using enum LongWait::Position;

using Cycle = std::vector<const LongWait*>;

// The thread that each lock of a process was blamed on, shortly before `time`.
Result<std::map<std::string, std::string>> ReadHolders(const Search& search, const LongWait& one,
                                                       Time time) {
  const Selection blamed =
      search.Around(std::span(LongWaitLabels()).first(kLock), one.labels, {time - kLook, time})
          .OfType("lock_blame");
  const std::vector<std::string> names{"lock", std::string(labels::kTid),
                                       std::string(kTaskSlotLabel)};
  ASSIGN_OR_RETURN(const Profile totals, search.querier.Totals(blamed, {.labels = names}));
  std::map<std::string, std::string> holders;
  for (const auto& [values, group] : GroupRows(totals, names)) {
    if (values[1].empty() && values[2].empty()) continue;  // An unknown holder.
    // A lock that changed hands is not stuck.
    if (!holders.try_emplace(values[0], WaiterName(values[1], values[2])).second)
      holders[values[0]].clear();
  }
  return holders;
}

Cycle CycleFrom(const LongWait* start, const std::map<std::string, const LongWait*>& by_thread,
                const std::map<std::string, std::string>& holders) {
  Cycle path{start};
  for (;;) {
    const auto holder = holders.find((*path.back())[kLock]);
    if (holder == holders.end() || !by_thread.contains(holder->second)) return {};
    const LongWait* next = by_thread.at(holder->second);
    if (next == start) return path;
    if (std::ranges::count(path, next) != 0) return {};
    path.push_back(next);
  }
}

Finding Describe(const Search& search, const Cycle& cycle, TimeRange range,
                 std::span<const LongWait* const> stuck) {
  const LongWait& first = *cycle.front();
  const LongWait& holder = *cycle[1 % cycle.size()];
  const Selection evidence =
      search.Around(std::span(LongWaitLabels()).first(kLock), first.labels, range);
  Finding finding = search.Start(Finding::Kind::kDeadlock, evidence, ServiceId::Of(first.labels));
  finding.function = first.function;
  finding.stack = *first.stack;
  finding.lock = first[kLock];
  finding.holder = holder.function;
  finding.holder_stack = *holder.stack;
  double waited = 0;
  for (const LongWait* wait : stuck) waited += wait->range.Intersect(range).length().count();
  finding.size = {waited, waited, waited};

  std::string chain = fmt::format("{} waits for {}", first.function, LockText(first[kLock]));
  for (const LongWait* next : std::span(cycle).subspan(1)) {
    chain +=
        fmt::format(", held by {}, which waits for {}", next->function, LockText((*next)[kLock]));
  }
  chain += cycle.size() == 1 ? ", which it holds itself" : ", held by " + first.function;
  const std::size_t behind = stuck.size() - cycle.size();
  finding.summary = fmt::format(
      "{}process {} is deadlocked: {}{}", ServicePrefix(finding.service), first[kPid], chain,
      behind == 0 ? ""
                  : fmt::format("; {} behind them",
                                ThreadsText(static_cast<double>(behind), first.is_task)));
  return finding;
}

}  // namespace

Result<> FindDeadlocks(const Search& search, std::vector<LongWait>& waits) {
  constexpr std::size_t kMaxLooks = 200;
  if (!search.querier.HasType("lock_blame")) return {};
  std::vector<const LongWait*> longest_first;
  for (const LongWait& wait : waits) {
    if (wait.range.length() >= kMinLength && !wait[kTid].empty()) longest_first.push_back(&wait);
  }
  std::ranges::stable_sort(longest_first, std::greater(),
                           [](const LongWait* wait) { return wait->range.length(); });
  std::set<const LongWait*> explained;
  std::size_t looks = 0;
  for (const LongWait* start : longest_first) {
    if (explained.contains(start) || ++looks > kMaxLooks) continue;
    const Time time = start->range.to - kMinLength / 6;
    std::map<std::string, const LongWait*> by_thread;
    for (const LongWait& other : waits) {
      if (other[kHost] == (*start)[kHost] && other[kPid] == (*start)[kPid] &&
          !other[kTid].empty() && other.range.Contains(time)) {
        by_thread[other[kTid]] = &other;
      }
    }
    ASSIGN_OR_RETURN(const auto holders, ReadHolders(search, *start, time));
    const Cycle cycle = CycleFrom(start, by_thread, holders);
    TimeRange range;
    for (const LongWait* wait : cycle) range = range.Intersect(wait->range);
    if (cycle.empty() || range.length() < kMinLength) continue;
    std::vector<const LongWait*> stuck;
    for (const LongWait& other : waits) {
      const auto shares_lock = [&](const LongWait* wait) {
        return std::ranges::equal(std::span(wait->labels).first(kWait),
                                  std::span(other.labels).first(kWait));
      };
      if (other.range.Contains(time) && std::ranges::any_of(cycle, shares_lock)) {
        stuck.push_back(&other);
      }
    }
    explained.insert(stuck.begin(), stuck.end());
    if (!range.Intersect(search.selection.range).empty()) {
      search.results.findings.push_back(Describe(search, cycle, range, stuck));
    }
  }
  std::vector<LongWait> rest;
  for (LongWait& wait : waits) {
    if (!explained.contains(&wait)) rest.push_back(std::move(wait));
  }
  waits = std::move(rest);
  return {};
}

}  // namespace pilotlight
