#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "capture/batch/waits/label_limit.h"
#include "capture/batch/waits/resting_places.h"
#include "capture/model/events.h"
#include "profile/batch.h"

namespace pilotlight {

class ClueFinder;

// A sample of a batch that is a wait.
struct PendingWait {
  std::size_t sample = 0;
  WaitInfo info;
  FrameId lock{};            // Names the futex if it lies in a binary's data.
  std::string runtime_lock;  // Set if a language's runtime knows that it is on a lock of its own.
  Instant until;             // The end of the time that the sample stands for.
};

// Says what each wait was for, and whether it held anything up. A system call cannot tell a mutex
// from a condition variable, or a resting worker from a starved request, but the names on the stack
// and the thread's past can.
class WaitLabeler {
 public:
  // Sets the labels `wait`, `peer` and `lock`, and drops the samples of lock and lock_blame that
  // were no contention. `waits` ascend, and their frames are in the batch's dictionary.
  void Label(std::span<const PendingWait> waits, Batch& batch);

 private:
  std::vector<std::string_view> KindsOf(std::span<const PendingWait> waits, const Batch& batch,
                                        ClueFinder& clues);
  void FindRest(std::span<const PendingWait> waits, const Batch& batch, ClueFinder& clues,
                std::span<std::string_view> kinds);
  std::string LockName(const PendingWait& wait, const Batch& batch);
  void LimitPeers(Batch& batch);

  RestingPlaces places_;
  // When each futex was last seen to be a lock. Its blame may come a batch later.
  std::map<RuntimeAddress, Instant> locks_;
  LabelLimit lock_addresses_{200, 400};
  LabelLimit stalled_addresses_{100, 400};  // Brief waits must not hide the locks of a deadlock.
  LabelLimit peers_{100, 1000};
};

}  // namespace pilotlight
