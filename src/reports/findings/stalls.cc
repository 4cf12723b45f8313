// Single waits of a second or more, where waits are usually brief.

#include <algorithm>
#include <set>

#include "analysis/units.h"
#include "profile/long_wait.h"
#include "profile/task_slot.h"
#include "query/moments.h"
#include "reports/findings/holders.h"
#include "reports/findings/long_waits.h"
#include "reports/findings/startup.h"
#include "reports/findings/words.h"

namespace pilotlight {
namespace {

constexpr Duration kContext = 10min;
using enum LongWait::Position;

// The long waits of one function, for one kind of thing.
struct Stalls {
  std::vector<const LongWait*> waits;
  Moments moments;
  const LongWait* longest = nullptr;
};

// Where somebody always waits that long, it is a queue or a long poll, and no stall.
bool IsConstant(const Moments& moments) {
  return moments.ranges().size() >= 4 && moments.LengthWithin() > moments.Hull().length() * 2 / 3;
}

// Drops the waits that follow one another with no pause, which are a queue too.
void DropQueues(const Moments& moments, std::vector<const LongWait*>& waits) {
  const auto episode_of = [&](const LongWait* wait) {
    return *std::ranges::upper_bound(moments.ranges(), wait->range.from, {}, &TimeRange::to);
  };
  std::set<Time> stalled;
  for (const LongWait* wait : waits) {
    const TimeRange episode = episode_of(wait);
    if (wait->range.length() > episode.length() / 2) stalled.insert(episode.from);
  }
  std::erase_if(waits,
                [&](const LongWait* wait) { return !stalled.contains(episode_of(wait).from); });
}

Result<std::vector<Stalls>> GroupStalls(const Search& search, const std::vector<LongWait>& waits) {
  std::map<LabelValues, std::vector<const LongWait*>> groups;
  for (const LongWait& wait : waits) {
    if (!wait.is_work) continue;
    groups[{wait[kService], wait[kNamespace], wait.function, wait[kWait], wait[kPeer]}].push_back(
        &wait);
  }
  std::vector<Stalls> all;
  Startups startups(search);
  for (auto& [key, group] : groups) {
    std::vector<TimeRange> ranges(group.size());
    std::ranges::transform(group, ranges.begin(), &LongWait::range);
    const Moments moments(ranges);
    if (IsConstant(moments)) continue;
    std::erase_if(group, [&](const LongWait* wait) {
      return wait->range.Intersect(search.selection.range).empty();
    });
    DropQueues(moments, group);
    Stalls stalls;
    ranges.clear();
    for (const LongWait* wait : group) {
      // What has not ended by the end of a start-up was no part of it.
      ASSIGN_OR_RETURN(const bool is_starting,
                       startups.IsStarting(wait->labels, wait->range.to - 1s));
      if (is_starting) continue;
      stalls.waits.push_back(wait);
      ranges.push_back(wait->range);
      if (stalls.longest == nullptr || wait->range.length() > stalls.longest->range.length()) {
        stalls.longest = wait;
      }
    }
    stalls.moments = Moments(std::move(ranges));
    if (stalls.longest != nullptr) all.push_back(std::move(stalls));
  }
  return all;
}

Finding Describe(const Search& search, const Stalls& stalls, const Selection& evidence,
                 const std::string& awaited) {
  const LongWait& longest = *stalls.longest;
  Finding finding = search.Start(Finding::Kind::kStall, evidence, ServiceId::Of(longest.labels));
  finding.function = longest.function;
  finding.stack = *longest.stack;
  finding.ongoing = finding.range.to + 1s >= Present(search.querier);
  double waited = 0;
  double threads = 0;
  for (const LongWait* wait : stalls.waits) {
    waited += wait->weight * wait->range.length().count();
    if (wait->range.Contains(longest.range.to - 100ms)) threads += wait->weight;
  }
  finding.size = {waited};
  const std::size_t times = stalls.moments.ranges().size();
  finding.summary =
      fmt::format("{}{} stalled {} {}{}{}", ServicePrefix(finding.service), finding.function,
                  times == 1 ? "for" : fmt::format("{} times, for up to", times),
                  FormatDuration(longest.range.length()),
                  threads < 1.5 ? "" : " in " + ThreadsText(std::round(threads), longest.is_task),
                  awaited.empty() ? "" : ", waiting for " + awaited);
  return finding;
}

Selection EvidenceOf(const Search& search, const Stalls& stalls,
                     std::initializer_list<LongWait::Position> kept) {
  std::vector<std::string> names = ServiceLabels();
  LabelValues values = ServiceId::Of(stalls.longest->labels).Values();
  for (const LongWait::Position at : kept) {
    const auto differs = [&](const LongWait* wait) { return (*wait)[at] != (*stalls.longest)[at]; };
    if ((*stalls.longest)[at].empty() || std::ranges::any_of(stalls.waits, differs)) continue;
    names.push_back(LongWaitLabels()[at]);
    values.push_back((*stalls.longest)[at]);
  }
  return search.Around(names, values, stalls.moments.Hull());
}

// Whether the function also waits briefly for the same thing, again and again.
Result<bool> IsUsuallyBrief(const Search& search, const Stalls& stalls, Selection around) {
  constexpr std::size_t kMinBlocks = 3;
  around.range = search.Widened(stalls.longest->range, kContext);
  ASSIGN_OR_RETURN(const Matcher is_brief,
                   Matcher::Make(long_wait::kLabel, Matcher::Op::kNotMatch,
                                 fmt::format("{}|{}|{}", long_wait::kStart, long_wait::kContinued,
                                             long_wait::kStanding)));
  around.selector.matchers.push_back(is_brief);
  ASSIGN_OR_RETURN(const Profile brief, search.querier.MergeFunctions(around, {.step = 5s}));
  std::map<Time, std::vector<const Profile::Row*>> blocks;
  for (const Profile::Row& row : brief.rows) blocks[row.block].push_back(&row);
  const std::vector<std::string> functions = BlamedFunctions(brief, around.own);
  const auto with_function = std::ranges::count_if(blocks, [&](const auto& block) {
    const TimeRange range{block.first, block.first + brief.step};
    return stalls.moments.LengthWithin(range) == 0ns &&
           std::ranges::any_of(block.second, [&](const Profile::Row* row) {
             return functions[Index(row->stack)] == stalls.longest->function;
           });
  });
  return std::cmp_greater_equal(with_function,
                                std::max(kMinBlocks, stalls.moments.ranges().size()));
}

}  // namespace

Result<> FindLockStalls(const Search& search) {
  const Selection around = search.Around({}, {}, search.Widened(search.selection.range, kContext));
  ASSIGN_OR_RETURN(std::vector<LongWait> waits, ReadLongWaits(search, around));
  RETURN_IF_ERROR(FindDeadlocks(search, waits));
  ASSIGN_OR_RETURN(const std::vector<Stalls> all, GroupStalls(search, waits));
  for (const Stalls& stalls : all) {
    const LongWait& longest = *stalls.longest;
    Finding finding =
        Describe(search, stalls, EvidenceOf(search, stalls, {kLock}), LockText(longest[kLock]));
    finding.lock = longest[kLock].empty() ? "[unknown]" : longest[kLock];
    const Selection worst =
        search.Around(std::span(LongWaitLabels()).first(kWait), longest.labels, longest.range);
    ASSIGN_OR_RETURN(const std::string holder, NameHolder(search.querier, worst, finding));
    // Some programs rest for good on a lock that nobody holds.
    if (finding.holder.empty() && !longest.seen_start) continue;
    finding.summary += holder;
    search.results.findings.push_back(std::move(finding));
  }
  return {};
}

Result<> FindOtherStalls(const Search& search) {
  Selection around = search.Around({}, {}, search.Widened(search.selection.range, kContext));
  ASSIGN_OR_RETURN(
      const Matcher delays,
      Matcher::Make("wait", Matcher::Op::kNotMatch,
                    search.querier.HasType("lock") ? "idle|sleep|lock" : "idle|sleep"));
  around.selector.matchers.push_back(delays);
  around.selector.matchers.push_back(Matcher::NotEqual("peer", "client"));
  around.selector.matchers.push_back(Matcher::Equal(kBackgroundLabel, ""));
  ASSIGN_OR_RETURN(const std::vector<LongWait> waits, ReadLongWaits(search, around));
  ASSIGN_OR_RETURN(const std::vector<Stalls> all, GroupStalls(search, waits));
  for (const Stalls& stalls : all) {
    const LongWait& longest = *stalls.longest;
    const Selection evidence = EvidenceOf(search, stalls, {kWait, kPeer});
    ASSIGN_OR_RETURN(const bool is_unusual, IsUsuallyBrief(search, stalls, evidence));
    if (!is_unusual || !longest.seen_start) continue;
    search.results.findings.push_back(
        Describe(search, stalls, evidence, AwaitedText(longest[kWait], longest[kPeer])));
  }
  return {};
}

}  // namespace pilotlight
