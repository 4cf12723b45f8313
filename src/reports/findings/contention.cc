// Locks for which threads spend a real part of their time waiting.

#include <algorithm>

#include "analysis/statistics/intervals.h"
#include "analysis/units.h"
#include "reports/findings/episodes.h"
#include "reports/findings/holders.h"
#include "reports/findings/startup.h"
#include "reports/findings/words.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMaxLocks = 30;  // Of one service: so many addresses are one kind of lock.

constexpr std::string_view kGil = "GIL";

enum Position { kService, kNamespace, kLock };
const std::vector<std::string> kLabels = ServiceLabels({"lock"});

bool IsContended(const LabelValues& values, const Stretch& stretch) {
  const double threads = stretch.threads;
  // Any threaded Python program waits for it about as long as it runs, or wants to.
  if (values[kLock] == kGil) {
    return stretch.steadiness >= 0.5 &&
           threads >= std::max(1.0, 1.5 * (stretch.cores + stretch.runnable));
  }
  // A holder that loses its CPU holds everyone up, whatever the lock. That is the machine's fault.
  if (threads < 2 * stretch.runnable && stretch.steadiness < 0.9) return false;
  const bool lasts =
      stretch.steadiness >= 0.5 || (threads * stretch.seconds >= 3 && stretch.steadiness >= 0.2);
  return lasts && threads * stretch.seconds >= 0.1 &&
         (threads >= std::max(0.05, stretch.cores) || threads >= std::max(0.25, stretch.cores / 4));
}

struct Contention {
  Finding finding;
  std::string holder_text;
  Moments episodes;
  Value waited;
  std::size_t locks = 1;
  bool are_tasks = false;
};

// A new process works off the requests that queued up while it started, on cold code.
Result<bool> IsWarmUp(const Search& search, const Selection& evidence, const Moments& episodes) {
  constexpr Duration kWarmUp = 45s;
  if (episodes.LengthWithin() > kWarmUp) return false;
  ASSIGN_OR_RETURN(const Startup startup, Startup::Read(search.querier, evidence));
  return std::ranges::all_of(episodes.ranges(), [&](TimeRange episode) {
    return std::ranges::any_of(startup.processes(), [&](const ProcessLife& process) {
      const TimeRange life = process.life;
      return episode.from + 1s >= life.from && episode.from < life.from + 10s &&
             episode.to < life.from + std::min<Duration>(kWarmUp, life.length() / 2);
    });
  });
}

Result<std::optional<Contention>> Describe(const Search& search, const LabelValues& values,
                                           const Moments& episodes) {
  const Selection evidence = search.Narrow(kLabels, values, episodes.Hull());
  ASSIGN_OR_RETURN(const Profile waits,
                   search.querier.MergeFunctions(evidence, {.labels = {"waiter"}}));
  const Blames waiters = BlameFunctions(waits, evidence.own);
  if (waiters.empty()) return std::nullopt;
  // A runtime's own locks, and those of imports and class loading, are nothing to change.
  double own = 0;
  double all = 0;
  for (const auto& [function, blame] : waiters) {
    all += blame.amount;
    if (blame.is_work) own += blame.amount;
  }
  if (own < all / 2) return std::nullopt;

  ASSIGN_OR_RETURN(const bool is_warm_up, IsWarmUp(search, evidence, episodes));
  if (is_warm_up) return std::nullopt;

  Contention found{search.Start(Finding::Kind::kContention, evidence, ServiceId::Of(values))};
  found.finding.function = MostBlamed(waiters).first;
  found.finding.stack = MostBlamed(waiters).second.heaviest_stack;
  found.finding.lock = values[kLock];
  ASSIGN_OR_RETURN(found.holder_text, NameHolder(search.querier, evidence, found.finding));
  // Whoever wants to run waits for the GIL, so only its holder says anything.
  if (values[kLock] == kGil) {
    if (found.finding.holder.empty()) return std::nullopt;
    found.finding.function = found.finding.holder;
    found.finding.stack = found.finding.holder_stack;
  }
  found.episodes = episodes;
  found.waited = waits.Total();
  found.are_tasks = waits.dictionary.LabelValue(waits.rows.front().labels, "waiter") == "task";
  return found;
}

// Each worker, and each start of a service, has the lock at another address.
void Join(Contention found, std::vector<Contention>& all) {
  const auto same = std::ranges::find_if(all, [&](const Contention& other) {
    const Finding& left = other.finding;
    const Finding& right = found.finding;
    return left.service == right.service && left.function == right.function &&
           (left.holder == right.holder || left.holder.empty() || right.holder.empty());
  });
  if (same == all.end()) {
    all.push_back(std::move(found));
    return;
  }
  if (found.waited.sum > same->waited.sum) std::swap(found, *same);
  same->waited += found.waited;
  same->episodes = same->episodes | found.episodes;
  same->locks += found.locks;
}

Finding Finish(Contention found, const ProfileType& type) {
  Finding& finding = found.finding;
  finding.range = found.episodes.Hull();
  finding.size = EstimateAmount(found.waited).Times(InUnit(1, type));
  if (found.locks > 1) {
    std::erase_if(finding.where.matchers,
                  [](const Matcher& each) { return each.name() == "lock"; });
  }
  const double threads = finding.size.value / found.episodes.LengthWithin().count();
  finding.summary =
      fmt::format("{}{}{} on average waited for {}{}{}", ServicePrefix(finding.service),
                  found.episodes.ranges().size() > 1 ? "at times " : "",
                  ThreadsText(threads, found.are_tasks), LockText(finding.lock),
                  finding.lock == kGil ? "" : " in " + finding.function, found.holder_text);
  return std::move(finding);
}

}  // namespace

Result<> FindContention(const Search& search) {
  ASSIGN_OR_RETURN(const auto episodes, FindEpisodes(search, kLabels, IsContended));
  std::vector<const std::pair<const LabelValues, Moments>*> longest_first;
  longest_first.reserve(episodes.size());
  for (const auto& lock : episodes) longest_first.push_back(&lock);
  std::ranges::stable_sort(longest_first, std::greater(),
                           [](const auto* lock) { return lock->second.LengthWithin(); });
  std::map<ServiceId, std::size_t> locks_of_service;
  std::vector<Contention> all;
  for (const auto* lock : longest_first) {
    if (++locks_of_service[ServiceId::Of(lock->first)] > kMaxLocks) continue;
    ASSIGN_OR_RETURN(std::optional<Contention> found, Describe(search, lock->first, lock->second));
    if (found) Join(*std::move(found), all);
  }
  for (Contention& found : all) {
    search.results.findings.push_back(Finish(std::move(found), search.type));
  }
  return {};
}

}  // namespace pilotlight
