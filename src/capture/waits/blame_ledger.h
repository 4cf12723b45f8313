#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "capture/waits/inferred_holds.h"

namespace pilotlight {

// A lock's holder, sampled while others waited.
struct HolderSighting {
  LockId lock;
  int waiter_tid = 0;        // Zero if it holds for every waiter.
  double young_waiters = 0;  // Those that had not yet waited for BlameLedger::kOwnHolderFrom.
  Instant time;
  HolderShares::Holder holder;
  bool is_by_habit = false;  // It only usually holds the lock, which says nothing of a stall.
};

// Makes `lock_blame`: the time of the `lock` samples, shared out by what the holders were doing.
class BlameLedger {
 public:
  // A wait this long is blamed on the holders that were seen during it. The shorter waits for a
  // lock are blamed together, on those seen during any of them.
  static constexpr Duration kOwnHolderFrom = 250ms;
  // For this long a wait that goes on is kept for the release that will name its holder.
  static constexpr Duration kHolderTimeout = 60s;

  using Output = std::function<void(AttributedSample)>;

  void AddWait(const AttributedSample& wait);
  void AddSighting(HolderSighting sighting);
  void AddRelease(const AttributedSample& release) { holds_.AddRelease(release); }
  void AddActivity(const AttributedSample& sample) { holds_.AddActivity(sample); }
  // The process has contention, so what its threads do may be needed.
  void Watch(int pid, Instant now) { holds_.Watch(pid, now); }
  InferredHolds::Likely LikelyHolder(int pid, std::uint64_t futex) const {
    return holds_.LikelyHolder(pid, futex);
  }
  // In this batch.
  int RecentReleases(int pid) const { return holds_.RecentReleases(pid); }

  // At the end of a batch. Unless it is the last, waits whose holders may yet be seen are kept.
  void Flush(Instant now, bool is_last, const Output& output);

 private:
  struct Lock {
    std::vector<AttributedSample> waits;
    std::vector<HolderSighting> sightings;
    std::vector<HolderShares::Holder> holds;  // While it is being settled.
    HolderShares usual;                       // Of its short waits, when they were last blamed.
    Instant usual_since;
    Instant last_sighting;
  };

  void Settle(const LockId& id, Lock& lock, Instant now, bool is_last, const Output& output);
  HolderShares HoldersOfLongWait(const LockId& id, const Lock& lock, const AttributedSample& wait);
  InferredHolds::Inference HoldersOfShortWaits(const LockId& id, const Lock& lock,
                                               std::span<const AttributedSample> waits,
                                               std::span<const SampledSpan> long_waits);

  std::map<LockId, Lock> locks_;
  InferredHolds holds_;
  Instant last_flush_;
};

}  // namespace pilotlight
