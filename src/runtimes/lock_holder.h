#pragma once

// How a runtime says who holds one of its locks. See Runtime::HolderOf.

#include <cstdint>

#include "runtimes/user_stack.h"

namespace pilotlight {

// A thread that was blocked on a futex some microseconds ago.
struct LockWaiter {
  int tid = 0;      // In our PID namespace.
  int own_tid = 0;  // As its process knows it.
  std::uint64_t thread_pointer = 0;
  RuntimeAddress futex;
  // Of this wait, after MergeFrames has named a lock in it. Null for the GIL, which the kernel
  // tells by its address.
  const ManagedStack* managed = nullptr;
};

// A holder is given by `own_tid` or by `pthread`. With neither, nobody holds the lock just now.
struct LockHolder {
  int own_tid = 0;
  std::uint64_t pthread = 0;  // Its pthread_t, or its thread pointer.

  bool operator==(const LockHolder&) const = default;
};

}  // namespace pilotlight
