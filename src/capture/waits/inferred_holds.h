#pragma once

#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "capture/waits/holder_shares.h"
#include "capture/waits/stack_identity.h"

namespace pilotlight {

// The time that a sample stands for.
struct SampledSpan {
  Instant start;
  Instant end;

  static SampledSpan Of(const RawSample& raw) {
    return {raw.time - raw.earlier, raw.time - raw.earlier + raw.span};
  }
  Duration Overlap(const SampledSpan& other) const {
    return std::max(std::min(end, other.end) - std::max(start, other.start), 0ns);
  }
};

// For locks that record no owner: the thread that wakes a waiter has held the lock, since it was
// last released or since that thread's own wait for it. Its samples from that time say what it did.
class InferredHolds {
 public:
  // The releaser's sample, whose span is the time that it held the lock while others waited.
  void AddRelease(const AttributedSample& release);
  // Any sample of what a thread did. Only those of watched processes are kept.
  void AddActivity(const AttributedSample& sample);
  void Watch(int pid, Instant now) { watched_[pid] = now; }

  struct Inference {
    HolderShares shares;
    // Most of it is by samples from within the holds. The rest is by the stacks of the releases,
    // which lack the holding function if it ends in a tail call.
    bool is_from_within = false;
  };
  using Holder = HolderShares::Holder;
  // The releases of a lock, given its known waits, but for those by a thread that was waiting.
  std::vector<Holder> HoldsOf(const LockId& lock, std::span<const AttributedSample> waits) const;
  // `blamed` are the waits to be explained.
  Inference Infer(const LockId& lock, std::span<const Holder> holds,
                  std::span<const AttributedSample> blamed);

  // The thread that has lately held that futex for longest.
  struct Likely {
    int tid = 0;           // Zero if none is known.
    bool is_sole = false;  // It has held it again and again, and the others hardly at all.
  };
  Likely LikelyHolder(int pid, std::uint64_t futex) const;
  int RecentReleases(int pid) const;
  void EndBatch(Instant forget_before);

 private:
  void AddActivityDuring(const RawSample& release, const LockId& lock, HolderShares& shares) const;

  std::map<LockId, std::vector<Holder>> releases_;         // By futex, or by a kernel lock's name.
  std::unordered_map<int, std::vector<Holder>> activity_;  // By thread.
  // What was last seen within the short holds that end at a stack, by its process and hash.
  std::map<std::pair<int, std::uint64_t>, std::pair<HolderShares, Instant>> seen_within_;
  std::unordered_map<int, Instant> watched_;
  std::unordered_map<int, int> recent_releases_;
  std::size_t added_activity_ = 0;
};

}  // namespace pilotlight
