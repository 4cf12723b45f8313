#pragma once

#include <optional>
#include <unordered_map>

#include "runtimes/lock_holder.h"
#include "runtimes/python/lock_names.h"

namespace pilotlight::python {

// The locks that threads wait for: the GIL, `threading.Lock` and `threading.RLock`.
class ThreadLocks {
 public:
  ThreadLocks(Objects& objects, LiveFrames& frames, LockNames& names)
      : objects_(objects), frames_(frames), names_(names) {}

  // Sets the stack's lock, unless what the reader found is no contention. `waiter` is the innermost
  // frame.
  void Identify(const PythonLockWait& wait, const ManagedFrame& waiter, ManagedStack& stack);

  // As for Runtime::HolderOf.
  std::optional<LockHolder> HolderOf(const LockWaiter& waiter);

 private:
  struct Search {
    std::uint64_t last_holder = 0;  // A PyThreadState.
    int misses = 0;                 // In a row.
  };

  LockHolder HolderOfGil() const;
  bool IsLocked(Object lock, RuntimeAddress futex) const;
  std::optional<LockHolder> ThreadInsideWith(Object lock);

  Objects& objects_;
  LiveFrames& frames_;
  LockNames& names_;
  std::unordered_map<Object, Search> searches_;
};

}  // namespace pilotlight::python
