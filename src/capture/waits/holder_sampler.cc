#include "capture/waits/holder_sampler.h"

#include <algorithm>
#include <utility>

#include "capture/waits/native_locks.h"
#include "runtimes/process_runtimes.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMaxLocks = 16;  // In one look, as is the next.
constexpr int kMaxReads = 8;
constexpr std::size_t kWaitersAsked = 2;  // Two of a runtime's locks may have one name.
constexpr Duration kRequestTimeout = 1min;
constexpr int kEnoughReleases = 16;

}  // namespace

HolderSampler::Outcome HolderSampler::Sample(std::span<const ThreadLook* const> blocked,
                                             Instant now) {
  std::erase_if(requests_, [now](const Request& old) { return now - old.to > kRequestTimeout; });
  std::vector<Waiters> locks = GroupByLock(blocked, now);
  std::ranges::shuffle(locks, random_);
  if (locks.size() > kMaxLocks) locks.resize(kMaxLocks);
  reads_left_ = kMaxReads;
  Outcome outcome{.any_waiters = !locks.empty()};
  for (Waiters& waiters : locks) {
    std::ranges::shuffle(waiters.threads, random_);
    ledger_.Watch(waiters.lock.pid, now);
    if (waiters.lock.name.empty() ? SampleNative(waiters) : SampleRuntime(waiters)) continue;
    ReadLikelyHolder(waiters);
    const bool may_be_stall = waiters.longest >= WaitEstimator::kMeasuredAge;
    outcome.needs_releases |=
        waiters.longest < BlameLedger::kHolderTimeout &&
        (may_be_stall || ledger_.RecentReleases(waiters.lock.pid) < kEnoughReleases);
  }
  return outcome;
}

std::vector<HolderSampler::Waiters> HolderSampler::GroupByLock(
    std::span<const ThreadLook* const> blocked, Instant now) const {
  std::map<LockId, Waiters> locks;
  for (const ThreadLook* look : blocked) {
    const WaitStacks::Site* site = stacks_.SiteOf(*look);
    if (look->stream != kStreamLock && (site == nullptr || !site->has_lock)) continue;
    const SharedSample own = stacks_.Own(*look);
    const SharedSample& like = own || site == nullptr ? own : site->latest;
    const std::string_view name = like ? RuntimeLockOf(like->raw) : "";
    if (name.empty() && look->stream != kStreamLock && !like->raw.wait->is_lock) continue;
    const LockId id{static_cast<int>(look->pid), name.empty() ? look->futex : 0, std::string(name)};
    Waiters& waiters = locks[id];
    waiters.lock = id;
    waiters.threads.push_back(look);
    const Duration age = now - InstantFromNanos(look->stopped);
    waiters.young += age < BlameLedger::kOwnHolderFrom ? 1 : 0;
    waiters.longest = std::max(waiters.longest, age);
  }
  std::vector<Waiters> all;
  all.reserve(locks.size());
  for (auto& [id, waiters] : locks) all.push_back(std::move(waiters));
  return all;
}

bool HolderSampler::SampleNative(const Waiters& waiters) {
  const ThreadLook& waiter = *waiters.threads.front();
  const LiveMemory memory(static_cast<int>(waiter.sample.tid));
  return SampleHolder(waiter, [&] { return NativeHolderOf(waiter, memory); },
                      {.lock = waiters.lock, .young_waiters = static_cast<double>(waiters.young)});
}

// Unless it is the lock's sole holder, its stack counts only if it turns out to release the lock.
void HolderSampler::ReadLikelyHolder(const Waiters& waiters) {
  if (waiters.young == 0) return;  // A long hold has samples enough.
  // In an interpreter, the waits for many things share a site, and so were grouped by a guess.
  const auto waiter = std::ranges::find_if(waiters.threads, [&](const ThreadLook* look) {
    const SharedSample own = stacks_.Own(*look);
    return waiters.lock.name.empty() || (own && RuntimeLockOf(own->raw) == waiters.lock.name);
  });
  if (waiter == waiters.threads.end()) return;
  const auto [tid, is_sole] = ledger_.LikelyHolder(waiters.lock.pid, (*waiter)->futex);
  if (tid == 0 || reads_left_-- <= 0) return;
  std::optional<ThreadReading> reading = reader_.Read(tid);
  if (!reading || !reading->sample || std::cmp_not_equal(reading->look.pid, waiters.lock.pid)) {
    return;
  }
  // A thread that has run since the look may have released the lock.
  const bool still_holds = is_sole && reading->look.stream != kStreamLock &&
                           reading->look.stopped < (*waiter)->sample.time;
  const SharedSample holder = stacks_.Add(std::move(*reading));
  if (!still_holds) return;
  ledger_.AddSighting({.lock = waiters.lock,
                       .young_waiters = static_cast<double>(waiters.young),
                       .time = Monotonic::now(),
                       .holder = holder,
                       .is_by_habit = true});
}

SharedSample HolderSampler::OwnStack(const ThreadLook& waiter) {
  if (SharedSample own = stacks_.Own(waiter)) return own;
  if (reads_left_-- <= 0) return nullptr;
  std::optional<ThreadReading> reading = reader_.Read(static_cast<int>(waiter.sample.tid));
  if (!reading || !reading->sample || reading->look.sample.state != kThreadBlocked) return nullptr;
  return stacks_.Add(std::move(*reading));
}

bool HolderSampler::SampleRuntime(const Waiters& waiters) {
  // The kernel tells the GIL by its address, so that takes no stack of this very wait.
  const bool is_gil = waiters.threads.front()->is_at_gil != 0;
  const std::size_t count = std::min(waiters.threads.size(), is_gil ? 1 : kWaitersAsked);
  bool has_owner = true;
  for (const ThreadLook* waiter : std::span(waiters.threads).first(count)) {
    const WaitStacks::Site* site = stacks_.SiteOf(*waiter);
    const SharedSample stack = is_gil && site != nullptr ? site->latest : OwnStack(*waiter);
    if (!stack || stack->raw.stack->rest || RuntimeLockOf(stack->raw).empty()) continue;
    const std::shared_ptr<ProcessRuntimes> runtimes = stack->process->runtimes;
    if (!runtimes || stack->process->ended) continue;
    const LockWaiter asked{.tid = static_cast<int>(waiter->sample.tid),
                           .own_tid = static_cast<int>(waiter->own_tid),
                           .thread_pointer = waiter->place.thread_pointer,
                           .futex = is_gil ? RuntimeAddress{waiter->futex} : stack->raw.wait->futex,
                           .managed = is_gil ? nullptr : stack->raw.stack->managed.get()};
    const auto ask = [&]() -> std::optional<LockHolder> {
      runtimes->BeginSample(asked.tid, /*process_key=*/0);
      for (const auto& runtime : runtimes->attached()) {
        if (const auto holder = runtime->HolderOf(asked)) return holder;
      }
      return std::nullopt;
    };
    has_owner &= SampleHolder(*waiter, ask,
                              {.lock = LockId::Of(stack->raw),
                               .waiter_tid = asked.tid,
                               .young_waiters = waiters.young / static_cast<double>(count)});
  }
  return has_owner;
}

bool HolderSampler::SampleHolder(const ThreadLook& waiter, const Ask& ask,
                                 HolderSighting sighting) {
  const std::optional<LockHolder> answer = ask();
  if (!answer) return false;
  if (*answer == LockHolder{}) return true;
  const ThreadLook* holder = threads_.Find(waiter, *answer);
  if (holder == nullptr) return false;
  sighting.time = Monotonic::now();
  const auto tid = static_cast<int>(holder->sample.tid);

  // A thread that had slept long at the look has hardly woken since. But a waiter is in doubt.
  const bool is_still = holder->sample.state == kThreadBlocked && holder->futex != waiter.futex &&
                        sighting.time - InstantFromNanos(holder->stopped) > 20ms;
  if (is_still) sighting.holder = stacks_.Own(*holder);
  if (!sighting.holder) {
    if (reads_left_-- <= 0) return true;
    std::optional<ThreadReading> reading = reader_.Read(tid);
    if (!reading) return true;
    const ThreadLook& look = reading->look;
    if (!reading->sample) {
      if (reader_.SampleRunning(look) && ask() == answer) {
        requests_.push_back({tid, sighting.time, Monotonic::now(), std::move(sighting)});
      }
      return true;
    }
    // One that is about to wake from waiting for the lock may have been handed it already.
    const bool has_relocked = holder == &waiter && look.sample.switches == waiter.sample.switches &&
                              look.sample.state == kThreadBlocked;
    if ((look.futex == waiter.futex && !has_relocked) || ask() != answer) return true;
    sighting.holder = stacks_.Add(std::move(*reading));
  }
  ledger_.AddSighting(std::move(sighting));
  return true;
}

void HolderSampler::AddRunning(const AttributedSample& sample) {
  const RawSample& raw = sample.raw;
  const auto request = std::ranges::find_if(requests_, [&raw](const Request& made) {
    return made.tid == raw.tid && made.from <= raw.time && raw.time <= made.to;
  });
  if (request == requests_.end()) return;
  request->sighting.holder = std::make_shared<const AttributedSample>(sample);
  ledger_.AddSighting(std::move(request->sighting));
  requests_.erase(request);
}

}  // namespace pilotlight
