#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>

#include "capture/model/events.h"
#include "profile/batch.h"

namespace pilotlight {

// A sample of a batch that is a wait.
struct PendingWait {
  std::size_t sample = 0;
  WaitInfo info;
  FrameId lock{};            // Names the futex if it lies in a binary's data.
  std::string runtime_lock;  // Set if a language's runtime knows that it is on a lock of its own.
};

// Says what each wait was for. A system call cannot tell a mutex from a condition variable, or a
// socket from a pipe, but the names on the stack can.
class WaitLabeler {
 public:
  // Sets the labels `wait` and `lock`, and drops the samples of lock and lock_blame that were no
  // contention. `waits` ascend, and their frames are in the batch's dictionary.
  void Label(std::span<const PendingWait> waits, Batch& batch);

 private:
  std::string LockName(const PendingWait& wait, const Dictionary& dictionary);

  std::set<std::uint64_t> named_addresses_;
  Instant addresses_since_;
};

}  // namespace pilotlight
