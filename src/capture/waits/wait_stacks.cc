#include "capture/waits/wait_stacks.h"

#include <algorithm>
#include <ranges>

#include "capture/waits/stack_identity.h"

namespace pilotlight {
namespace {

constexpr Duration kForgetAfter = 2min;
constexpr Duration kRetryCutStackAfter = 1min;  // The table that it lacked may have been built.
constexpr std::size_t kMaxSitesPerThread = 16;
constexpr std::size_t kRecentPerSite = 8;
constexpr int kReadsToTrust = 8;

// A thread that was woken or preempted in a system call may have other kernel frames there.
std::uint64_t SiteKey(std::uint64_t site, bool is_runnable) { return is_runnable ? ~site : site; }

std::uint64_t SiteKey(const ThreadLook& look) {
  return SiteKey(look.sample.site, look.sample.state != kThreadBlocked);
}

// It woke before its runtime's frames could be read.
bool LacksFrames(const RawStack& stack) { return stack.managed && stack.managed->unread; }

bool HasRuntimeFrames(const SharedSample& read) {
  const auto& managed = read->raw.stack->managed;
  return managed && !managed->unread && !managed->placements.empty();
}

}  // namespace

SharedSample WaitStacks::Add(ThreadReading reading) {
  const Instant now = Monotonic::now();
  reading.sample->type = kType;
  auto sample = std::make_shared<const AttributedSample>(
      unwinder_.Attribute(std::move(*reading.sample), now));
  unwinder_.Add(*sample, now);

  const ThreadLook& look = reading.look;
  const RawStack& stack = *sample->raw.stack;
  const Site* site = SiteOf(look);
  if (!stack.rest && LacksFrames(stack) && site != nullptr &&
      !LacksFrames(*site->latest->raw.stack)) {
    return sample;
  }
  Thread& thread = threads_[sample->raw.tid];
  if (std::exchange(thread.process_key, look.process_key) != look.process_key) thread.reads.clear();
  thread.reads.push_back({SiteKey(look), look.sample.switches, sample});
  thread.used = now;
  Learn(look.process_key, SiteKey(look), sample);
  return sample;
}

void WaitStacks::CatchUp() {
  std::erase_if(unfinished_, [this](const auto& entry) {
    const RawSample& raw = entry.second->raw;
    if (!raw.stack->rest) Learn(raw.process_key, entry.first, entry.second);
    return !raw.stack->rest;
  });
}

void WaitStacks::Learn(std::uint64_t process_key, std::uint64_t key, const SharedSample& sample) {
  SiteEntry& entry = sites_[{process_key, key}];
  entry.used = Monotonic::now();
  Site& site = entry.site;
  const RawSample& raw = sample->raw;
  if (raw.stack->rest) {
    if (!site.latest) site.latest = sample;
    unfinished_.emplace_back(key, sample);
    return;
  }
  // A short wait is often over before its runtime's frames are read. One that has them is enough.
  if (site.latest && HasRuntimeFrames(site.latest) != HasRuntimeFrames(sample)) {
    if (!HasRuntimeFrames(sample)) return;
    site = {.has_lock = site.has_lock};
  }
  const std::uint64_t hash = HashOfUserStack(*raw.stack) + std::hash<std::string>()(raw.wait->peer);
  site.varies |= site.reads++ != 0 && hash != site.hash;
  site.has_lock |= raw.wait->is_lock || !RuntimeLockOf(raw).empty();
  site.hash = hash;
  if (site.recent.size() < kRecentPerSite) site.recent.emplace_back();
  site.recent[(site.reads - 1) % kRecentPerSite] = sample;
  site.latest = sample;
}

const WaitStacks::Thread* WaitStacks::ThreadOf(int tid, std::uint64_t process_key) const {
  const auto found = threads_.find(tid);
  if (found == threads_.end() || found->second.process_key != process_key) return nullptr;
  found->second.used = batch_start_;
  return &found->second;
}

const WaitStacks::Site* WaitStacks::SiteAt(std::uint64_t process_key, std::uint64_t site) const {
  const auto found = sites_.find({process_key, site});
  if (found == sites_.end()) return nullptr;
  found->second.used = batch_start_;
  return &found->second.site;
}

const WaitStacks::Site* WaitStacks::SiteOf(const ThreadLook& look) const {
  return SiteAt(look.process_key, SiteKey(look));
}

SharedSample WaitStacks::Own(const ThreadLook& look) const {
  const Thread* thread = ThreadOf(static_cast<int>(look.sample.tid), look.process_key);
  if (thread == nullptr) return nullptr;
  const Read& read = thread->reads.back();
  const RawSample& raw = read.sample->raw;
  const bool is_worth_retrying =
      raw.stack->cut == Cut::kNoUnwindInfo &&
      InstantFromNanos(look.sample.time) - raw.time > kRetryCutStackAfter;
  const bool is_same = read.switches == look.sample.switches && read.site == SiteKey(look);
  // It was read before the kernel knew that this runtime's locks sleep as condition variables do.
  const bool lacks_futex = look.may_be_lock != 0 && raw.wait->futex == RuntimeAddress{} &&
                           raw.stack->managed && !raw.stack->managed->lock.empty();
  return is_same && !is_worth_retrying && !lacks_futex ? read.sample : nullptr;
}

double WaitStacks::Need(const ThreadLook& look, Instant now) const {
  // Each kind comes before all of the next, and within it the longest unread first.
  constexpr double kLongLockWait = kUrgent + 15000;
  constexpr double kNewSite = kUrgent + 5000;
  constexpr double kLongWait = kUrgent - 5000;
  constexpr double kNewToThread = kUrgent - 15000;
  if (look.sample.state == kThreadRunning || Own(look)) return 0;
  const Duration age = now - InstantFromNanos(look.stopped);
  const bool is_long = look.sample.state == kThreadBlocked && age >= WaitEstimator::kMeasuredAge;
  const Site* site = SiteOf(look);
  if (is_long && (look.stream == kStreamLock || (site != nullptr && site->has_lock))) {
    return kLongLockWait;
  }
  if (site == nullptr) return kNewSite - std::min(ToSeconds(age), 1000.0);
  if (is_long) return kLongWait - std::min(ToSeconds(age), 1000.0);
  const Thread* thread = ThreadOf(static_cast<int>(look.sample.tid), look.process_key);
  if (thread == nullptr || LacksFrames(*site->latest->raw.stack)) return kNewToThread;
  const auto newest_first = std::views::reverse(thread->reads);
  const auto read = std::ranges::find(newest_first, SiteKey(look), &Read::site);
  if (read == newest_first.end()) return kNewToThread;
  const double unread = std::min(ToSeconds(now - read->sample->raw.time), 1000.0);
  if (site->varies || site->reads < kReadsToTrust) return unread;
  return unread < 1 ? 0 : unread / 4;
}

WaitStacks::Found WaitStacks::Find(const WaitEstimate& estimate) const {
  Found found = FindAt(estimate, SiteKey(estimate.site, estimate.is_runnable));
  if (found.stacks.empty() && estimate.site != 0) {
    found = FindAt(estimate, SiteKey(estimate.site, !estimate.is_runnable));
  }
  return found;
}

WaitStacks::Found WaitStacks::FindAt(const WaitEstimate& estimate, std::uint64_t key) const {
  const Site* site = SiteAt(estimate.process_key, key);
  Found found{.is_sure = site != nullptr && !site->varies && site->reads > 1};
  std::vector<SharedSample> all;
  if (const Thread* thread = ThreadOf(estimate.tid, estimate.process_key)) {
    for (const Read& read : thread->reads) {
      if (read.site != key) continue;
      if (site != nullptr && HasRuntimeFrames(site->latest) && !HasRuntimeFrames(read.sample)) {
        continue;
      }
      if (read.switches == estimate.switches) return {{read.sample}, true};
      all.push_back(read.sample);
    }
  }
  const bool borrows = all.empty() && site != nullptr;
  if (borrows) all = site->recent.empty() ? std::vector{site->latest} : site->recent;
  // Narrows them, if any are left.
  const auto prefer = [&all](auto is_better) {
    if (std::ranges::any_of(all, is_better)) std::erase_if(all, std::not_fn(is_better));
  };
  if (estimate.mutex != 0) {
    prefer([&](const SharedSample& read) { return read->raw.wait->futex.value == estimate.mutex; });
  }
  // Long waits are read first, so their stacks are no fair sample of the short ones'.
  const bool is_long = estimate.length >= WaitEstimator::kMeasuredAge;
  prefer([&](const SharedSample& read) {
    return (read->raw.span >= WaitEstimator::kMeasuredAge) == is_long;
  });
  prefer([&](const SharedSample& read) { return read->raw.time >= batch_start_; });
  // Threads that borrow must not all take the same.
  if (borrows) all = {all[static_cast<std::size_t>(estimate.tid) % all.size()]};
  found.stacks = std::move(all);
  return found;
}

void WaitStacks::EndBatch(Instant now) {
  erase_if(sites_, [now](const auto& entry) {
    return now - entry.second.used > kForgetAfter || entry.second.site.latest->process->ended;
  });
  erase_if(threads_, [now](const auto& entry) {
    const Thread& thread = entry.second;
    return now - thread.used > kForgetAfter || thread.reads.back().sample->process->ended;
  });
  // Of each site only the newest stays, in case the next batch reads none.
  for (auto& [tid, thread] : threads_) {
    if (thread.reads.size() == 1) continue;
    std::vector<Read> kept;
    for (Read& read : std::views::reverse(thread.reads)) {
      if (kept.size() < kMaxSitesPerThread &&
          std::ranges::count(kept, read.site, &Read::site) == 0) {
        kept.push_back(std::move(read));
      }
    }
    std::ranges::reverse(kept);
    thread.reads = std::move(kept);
  }
  batch_start_ = now;
}

}  // namespace pilotlight
