#include "capture/waits/wait_estimator.h"

#include <algorithm>
#include <cmath>

#include "profile/long_wait.h"

namespace pilotlight {
namespace {

constexpr Duration kUnit = 1ms;  // Sums that are multiples of it store well.
constexpr Duration kBusyFor = 3s;
constexpr std::size_t kMaxTallies = 64;

double Nanos(Duration duration) { return static_cast<double>(duration.count()); }

}  // namespace

void WaitEstimator::BeginLook(Instant now) {
  previous_look_ = std::exchange(look_, now);
  if (previous_look_ != Instant{}) handed_over_.reset();
}

void WaitEstimator::Start(Thread& thread, const ThreadLook& look) const {
  thread.identity = {.pid = static_cast<int>(look.pid),
                     .tid = static_cast<int>(look.sample.tid),
                     .process_key = look.process_key};
  const Instant born = thread.identity.born = InstantFromNanos(look.born);
  if (previous_look_ != Instant{} && born > previous_look_) {
    thread.since = born;
    thread.unseen = born - previous_look_;
  } else {
    thread.since = InstantFromNanos(look.sample.time);
    thread.ran = Duration(look.ran);
    thread.queued = Duration(look.queued);
    thread.waits = look.waits;
    const Instant began = InstantFromNanos(look.stopped);
    if (handed_over_ && look.sample.state == kThreadBlocked && began >= handed_over_->second) {
      thread.since = std::min(std::max(began, handed_over_->first), thread.since);
    }
  }
  thread.looked = thread.sampled = thread.weighed = thread.since;
  const bool is_resting = look.sample.state == kThreadBlocked &&
                          look.sample.time - look.stopped >= std::uint64_t{kMeasuredAge.count()};
  if (!is_resting) thread.last_busy = thread.since;
}

bool WaitEstimator::AddLook(const ThreadLook& look) {
  const auto [entry, added] = threads_.try_emplace(static_cast<int>(look.sample.tid));
  Thread& thread = entry->second;
  if (added) Start(thread, look);
  const Instant now = InstantFromNanos(look.sample.time);
  const bool was_blocked = thread.wait.has_value();
  // A look comes when there is a CPU for it, which is no fair moment, so ticks are preferred.
  Observe(thread, look.sample, /*counts=*/thread.sampled <= thread.looked);
  thread.identity.thread_name = ThreadName::Of({look.name, sizeof look.name});
  ++thread.looks;

  const Instant before = std::exchange(thread.looked, now);
  const Duration ran = Duration(look.ran) - std::exchange(thread.ran, Duration(look.ran));
  const Duration queued =
      Duration(look.queued) - std::exchange(thread.queued, Duration(look.queued));
  const std::uint32_t waits = look.waits - std::exchange(thread.waits, look.waits);
  // Time that the hypervisor took from a running thread is in neither account.
  const bool never_blocked = waits == 0 && !was_blocked && !thread.ended && !thread.wait;
  const Duration blocked = never_blocked ? 0ns : now - before - ran - queued;
  thread.blocked += blocked;
  thread.runnable += queued;

  if (thread.wait && !thread.wait->is_measured) {
    Wait& wait = *thread.wait;
    // Where the kernel has no timestamp, it gives the time of the look.
    if (look.stopped < look.sample.time && waits != 0) wait.began = InstantFromNanos(look.stopped);
    if (thread.looks == 1) wait.began = InstantFromNanos(look.stopped);
    wait.reported = std::max(wait.began, thread.since);
    wait.is_measured = now - wait.began >= kMeasuredAge;
  }
  const bool had_short_waits = waits > (thread.wait ? 1U : 0U);
  if (had_short_waits || queued > kUnit) thread.last_busy = now;
  if (thread.ended) {
    const Duration newer = thread.wait ? now - thread.wait->began : 0ns;
    ReportEnded(thread, before + blocked - newer, /*is_exact=*/!had_short_waits);
  }
  // The ticks also time the end of a wait that may become a stall.
  return thread.is_watched =
             now - thread.last_busy < kBusyFor ||
             (thread.wait && look.stream != kStreamIdle && now - thread.wait->began < kBusyFor);
}

void WaitEstimator::AddState(const StateSample& sample) {
  const auto found = threads_.find(static_cast<int>(sample.tid));
  if (found != threads_.end() && InstantFromNanos(sample.time) > found->second.sampled) {
    Observe(found->second, sample, /*counts=*/true);
  }
}

void WaitEstimator::Observe(Thread& thread, const StateSample& sample, bool counts) {
  const Instant now = InstantFromNanos(sample.time);
  const Instant before = std::exchange(thread.sampled, now);
  const Duration weight = counts ? now - std::exchange(thread.weighed, now) : 0ns;
  const bool is_blocked = sample.state == kThreadBlocked;
  if (thread.wait && (!is_blocked || sample.switches != thread.wait->switches)) {
    EndWait(thread, now);
  }
  thread.is_running = sample.state == kThreadRunning;
  if (thread.is_running) return;
  thread.latest = {sample.site, sample.mutex, !is_blocked, false, weight, counts, before, now};
  if (!is_blocked) return Count(thread, thread.latest);
  if (!thread.wait) {
    const Instant began = before + (now - before) / 2;
    thread.wait = {thread.latest, sample.switches, began, began};
    return;
  }
  thread.wait->tally.weight += weight;
  thread.wait->tally.count += counts ? 1 : 0;
  thread.wait->tally.last = now;
}

void WaitEstimator::EndWait(Thread& thread, Instant over_by) {
  Wait wait = *std::exchange(thread.wait, std::nullopt);
  wait.over_by = over_by;
  wait.tally.is_brief = wait.tally.count > 1 && wait.tally.last - wait.began >= kMeasuredAge;
  if (wait.is_measured) {
    thread.ended = wait;
  } else {
    Count(thread, wait.tally);
  }
}

void WaitEstimator::Count(Thread& thread, const Tally& tally) {
  if (tally.weight == 0ns) return;
  // A program may have a mutex in every object.
  const std::uint64_t mutex = thread.tallies.size() < kMaxTallies ? tally.mutex : 0;
  const auto found = std::ranges::find_if(thread.tallies, [&](const Tally& other) {
    return other.site == tally.site && other.mutex == mutex &&
           other.is_runnable == tally.is_runnable && other.is_brief == tally.is_brief;
  });
  if (found == thread.tallies.end()) {
    thread.tallies.emplace_back(tally).mutex = mutex;
    return;
  }
  found->weight += tally.weight;
  found->count += tally.count;
  found->last = tally.last;
}

// By the accounts the wait ended at `latest`, or sooner if the thread has had other waits since.
void WaitEstimator::ReportEnded(Thread& thread, Instant latest, bool is_exact) {
  Wait wait = *std::exchange(thread.ended, std::nullopt);
  const Instant last_seen = wait.tally.last;
  latest = std::clamp(latest, last_seen, std::max(wait.over_by, last_seen));
  const Duration doubt = is_exact ? 0ns : latest - last_seen;
  Report(thread, wait, latest - doubt / 2, /*ended=*/true, Nanos(doubt) * Nanos(doubt) / 12);
}

void WaitEstimator::Report(Thread& thread, Wait& wait, Instant until, bool ended, double variance) {
  if (until <= wait.reported) return;
  WaitEstimate& estimate = estimates_.emplace_back(thread.identity);
  estimate.site = wait.tally.site;
  estimate.mutex = wait.tally.mutex;
  estimate.start = std::exchange(wait.reported, until);
  estimate.end = until;
  estimate.value = {(until - estimate.start).count(), 1, variance};
  estimate.length = until - wait.began;
  estimate.switches = wait.switches;
  estimate.since = wait.began;
  estimate.ended = ended;
  thread.blocked -= until - estimate.start;
}

void WaitEstimator::Apportion(Thread& thread, bool runnable, Duration withheld, bool is_last) {
  Duration& left = runnable ? thread.runnable : thread.blocked;
  const Duration total = left - withheld;
  if (total < kUnit) return;
  std::vector<Tally> tallies;
  const auto gather = [&](bool is_runnable) {
    std::ranges::copy_if(thread.tallies, std::back_inserter(tallies),
                         [&](const Tally& tally) { return tally.is_runnable == is_runnable; });
  };
  gather(runnable);
  if (tallies.empty() && runnable) {
    // Too little to be seen. Most of it follows a wait.
    gather(false);
    for (Tally& tally : tallies) tally.count = 1;
  }
  if (tallies.empty()) {
    if (!is_last && !(runnable && thread.wait)) return;  // Until a sample says where.
    const std::uint64_t site = runnable || !thread.latest.is_runnable ? thread.latest.site : 0;
    tallies.push_back({site, 0, runnable, false, 1ns, 1, thread.looked - total, thread.looked});
  }

  Duration weight{};
  double count = 0;
  for (const Tally& tally : tallies) {
    weight += tally.weight;
    count += static_cast<double>(tally.count);
  }
  for (const Tally& tally : tallies) {
    const double share = Nanos(tally.weight) / Nanos(weight);
    const Duration amount = kUnit * std::llround(share * Nanos(total) / Nanos(kUnit));
    if (amount == 0ns) continue;
    left -= amount;
    WaitEstimate& estimate = estimates_.emplace_back(thread.identity);
    estimate.site = tally.site;
    estimate.mutex = tally.mutex;
    estimate.is_runnable = runnable;
    estimate.end = tally.last;
    estimate.start = std::max(std::min(tally.first, tally.last - amount), thread.since);
    estimate.end = std::max(estimate.end, estimate.start + amount);
    // The total is exact, so only the share is in doubt, and less so the nearer it is to all.
    const auto own = static_cast<double>(tally.count);
    estimate.value = {amount.count(), tally.count,
                      Nanos(amount) * Nanos(amount) / own * (1 - own / (count + 1))};
    estimate.length = tally.is_brief ? kMeasuredAge : kUnit;
    estimate.since = estimate.end - estimate.length;
  }
}

void WaitEstimator::EndThread(int tid) {
  const auto node = threads_.find(tid);
  if (node == threads_.end()) return;
  Thread& thread = node->second;
  if (thread.wait) {
    // If it had lived much longer, another tick would have found it.
    const Tally& seen = thread.wait->tally;
    const bool has_ticks = thread.is_watched && seen.count > 1;
    const Duration gap = seen.weight / std::max<std::int64_t>(seen.count, 1);
    EndWait(thread, has_ticks ? std::min(look_, seen.last + 2 * gap) : look_);
  }
  if (thread.ended) {
    const Instant latest = thread.ended->over_by;
    thread.blocked += (latest - thread.looked + (thread.ended->tally.last - thread.looked)) / 2;
    ReportEnded(thread, latest, /*is_exact=*/false);
  } else if (thread.unseen != 0ns) {
    // Threads that begin and end between two looks are never seen, nor is the end of any. If each
    // look stands for the whole gap before it, those that are seen make up for that.
    Duration extra = thread.unseen;
    if (thread.looks == 1) {
      extra += thread.looked - thread.since;
      thread.blocked = thread.runnable = 0ns;
    }
    if (!thread.is_running) (thread.latest.is_runnable ? thread.runnable : thread.blocked) += extra;
  }
  Apportion(thread, /*runnable=*/false, 0ns, /*is_last=*/true);
  Apportion(thread, /*runnable=*/true, 0ns, /*is_last=*/true);
  threads_.erase(node);
}

std::vector<WaitEstimate> WaitEstimator::Take(Instant until, bool is_last) {
  for (auto& [tid, thread] : threads_) {
    if (thread.looks == 1 && thread.unseen != 0ns && !is_last) continue;  // See EndThread.
    if (is_last && thread.wait && !thread.wait->is_measured) EndWait(thread, until);
    Duration withheld{};
    if (thread.wait) {
      Wait& wait = *thread.wait;
      if (is_last || until - wait.began >= long_wait::kMinLength) {
        Report(thread, wait, until, /*ended=*/false);
      }
      withheld = thread.looked - wait.reported;
    }
    Apportion(thread, /*runnable=*/false, withheld, is_last);
    Apportion(thread, /*runnable=*/true, 0ns, is_last);
    thread.tallies.clear();
  }
  if (is_last) {
    threads_.clear();
    look_ = {};
  }
  return std::exchange(estimates_, {});
}

}  // namespace pilotlight
