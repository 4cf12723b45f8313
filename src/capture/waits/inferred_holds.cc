#include "capture/waits/inferred_holds.h"

#include <algorithm>
#include <set>

namespace pilotlight {
namespace {

constexpr std::size_t kMaxActivity = 4096;  // In one batch.
constexpr Duration kWatchTime = 1min;
// The readers and the writers of one lock sleep on neighbouring words.
constexpr std::uint64_t kFutexBytes = 4;

bool IsSameLock(const LockId& one, const LockId& other) {
  return one.name == other.name && one.futex - other.futex + kFutexBytes <= 2 * kFutexBytes;
}

double Nanos(Duration duration) { return static_cast<double>(duration.count()); }

// By how much a sample's value exceeds its span, since it stands for others too.
double FactorOf(const RawSample& raw) {
  return static_cast<double>(raw.value.sum) / Nanos(raw.span);
}

}  // namespace

void InferredHolds::AddRelease(const AttributedSample& release) {
  const WaitInfo& wait = *release.raw.wait;
  const LockId lock{wait.waiter_pid, wait.futex.value, std::string(wait.kernel_lock)};
  releases_[lock].push_back(std::make_shared<const AttributedSample>(release));
  ++recent_releases_[wait.waiter_pid];
}

void InferredHolds::AddActivity(const AttributedSample& sample) {
  if (added_activity_ >= kMaxActivity || !watched_.contains(sample.raw.pid)) return;
  ++added_activity_;
  activity_[sample.raw.tid].push_back(std::make_shared<const AttributedSample>(sample));
}

std::vector<InferredHolds::Holder> InferredHolds::HoldsOf(
    const LockId& lock, std::span<const AttributedSample> waits) const {
  std::set<LockId> keys;
  for (const AttributedSample& wait : waits) {
    const std::uint64_t futex = wait.raw.wait->futex.value;
    if (futex == 0) keys.insert(lock);
    if (futex == 0) continue;
    for (const std::uint64_t word : {futex - kFutexBytes, futex, futex + kFutexBytes}) {
      keys.insert({lock.pid, word, {}});
    }
  }
  std::vector<Holder> all;
  for (const LockId& key : keys) {
    if (const auto found = releases_.find(key); found != releases_.end()) {
      all.insert(all.end(), found->second.begin(), found->second.end());
    }
  }
  std::erase_if(all, [&](const Holder& release) {
    const RawSample& raw = release->raw;
    return std::ranges::any_of(waits, [&](const AttributedSample& wait) {
      return wait.raw.tid == raw.tid && !wait.raw.wait->is_sum &&
             SampledSpan::Of(wait.raw).Overlap(SampledSpan::Of(raw)) > raw.span / 2;
    });
  });
  return all;
}

void InferredHolds::AddActivityDuring(const RawSample& release, const LockId& lock,
                                      HolderShares& shares) const {
  const auto found = activity_.find(release.tid);
  if (found == activity_.end()) return;
  const SampledSpan hold = SampledSpan::Of(release);
  for (const Holder& sample : found->second) {
    const RawSample& raw = sample->raw;
    const SampledSpan span = SampledSpan::Of(raw);
    if (span.end < hold.start || span.start > hold.end) continue;
    if (raw.wait && IsSameLock(LockId::Of(raw), lock)) continue;
    const double weight = raw.span == 0ns ? static_cast<double>(raw.value.sum)
                                          : FactorOf(raw) * Nanos(span.Overlap(hold));
    shares.Add(sample, weight * FactorOf(release));
  }
}

InferredHolds::Inference InferredHolds::Infer(const LockId& lock, std::span<const Holder> holds,
                                              std::span<const AttributedSample> blamed) {
  const bool is_one_wait = blamed.size() == 1 && !blamed.front().raw.wait->is_sum;
  SampledSpan range{Instant::max(), Instant::min()};
  for (const AttributedSample& wait : blamed) {
    const SampledSpan span = SampledSpan::Of(wait.raw);
    range = {std::min(range.start, span.start), std::max(range.end, span.end)};
  }

  // Short holds seldom have a sample within, so those that end at the same stack share theirs.
  struct Group {
    HolderShares releases;
    HolderShares within;
    double weight = 0;
  };
  std::map<std::pair<std::uint64_t, int>, Group> groups;
  for (const Holder& release : holds) {
    const RawSample& raw = release->raw;
    const SampledSpan hold = SampledSpan::Of(raw);
    if (hold.Overlap(range) == 0ns) continue;
    // Waits are sampled apart from holds, so none may overlap, but one did wait.
    double waited = 0;
    for (const AttributedSample& wait : blamed) {
      waited += std::min(FactorOf(wait.raw), 1.0) * Nanos(SampledSpan::Of(wait.raw).Overlap(hold));
    }
    const double weight = FactorOf(raw) * std::max(waited, Nanos(hold.Overlap(range)));
    Group& group = groups[{HashOfUserStack(*raw.stack), is_one_wait ? raw.tid : 0}];
    group.releases.Add(release, weight);
    group.weight += weight;
    AddActivityDuring(raw, lock, group.within);
  }

  Inference inference;
  double within = 0;
  double total = 0;
  for (auto& [key, group] : groups) {
    if (!is_one_wait) {
      auto& [shares, time] = seen_within_[{lock.pid, key.first}];
      if (!group.within.empty()) time = range.end;
      if (!group.within.empty()) shares = group.within;
      group.within = shares;
    }
    inference.shares.Add(group.within.empty() ? group.releases : group.within, group.weight);
    within += group.within.empty() ? 0 : group.weight;
    total += group.weight;
  }
  // Others have only passed the lock on at its end, and the real holder's release was not seen.
  if (is_one_wait && total < Nanos(range.end - range.start) / 4) return {};
  inference.is_from_within = within > 0.9 * total;
  return inference;
}

InferredHolds::Likely InferredHolds::LikelyHolder(int pid, std::uint64_t futex) const {
  constexpr double kSoleShare = 0.9;
  std::map<int, std::pair<double, int>> by_thread;  // For how long, and how often.
  double total = 0;
  for (const std::uint64_t word : {futex - kFutexBytes, futex, futex + kFutexBytes}) {
    const auto found = releases_.find({pid, word, {}});
    if (found == releases_.end()) continue;
    for (const Holder& release : found->second) {
      auto& [nanos, count] = by_thread[release->raw.tid];
      nanos += static_cast<double>(release->raw.value.sum);
      ++count;
      total += static_cast<double>(release->raw.value.sum);
    }
  }
  if (by_thread.empty()) return {};
  const auto& [tid, held] =
      *std::ranges::max_element(by_thread, {}, [](const auto& each) { return each.second; });
  return {tid, held.second >= 3 && held.first > kSoleShare * total};
}

int InferredHolds::RecentReleases(int pid) const {
  const auto found = recent_releases_.find(pid);
  return found == recent_releases_.end() ? 0 : found->second;
}

void InferredHolds::EndBatch(Instant forget_before) {
  const auto forget = [forget_before](auto& lists) {
    for (auto& [key, samples] : lists) {
      std::erase_if(samples, [&](const Holder& old) { return old->raw.time < forget_before; });
    }
    std::erase_if(lists, [](const auto& entry) { return entry.second.empty(); });
  };
  forget(releases_);
  forget(activity_);
  std::erase_if(watched_,
                [&](const auto& entry) { return entry.second + kWatchTime < forget_before; });
  std::erase_if(seen_within_, [&](const auto& entry) {
    return entry.second.second + kWatchTime < forget_before;
  });
  recent_releases_.clear();
  added_activity_ = 0;
}

}  // namespace pilotlight
