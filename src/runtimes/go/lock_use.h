#pragma once

// Go's mutexes record no owner. But a goroutine holds one exactly if the next thing that it will do
// to it is to unlock it. That is found by following each function on its stack from where it will
// resume, along every path, with the pointers that its frame holds.

#include "runtimes/go/code.h"
#include "runtimes/go/goroutine_stack.h"

namespace pilotlight::go {

struct Mutex {
  std::uint64_t address = 0;
  bool is_read_write = false;
};

enum class LockUse { kNone, kLock, kUnlock, kReadUnlock };

// What the function of `frame` will do first to `mutex`: kLock if it does so on any path.
// An operation on an address that cannot be worked out is passed over.
LockUse NextUse(const Mutex& mutex, const GoroutineStack::Frame& frame, const StackCopy& stack,
                CodeReader& code, const ProcessMemory& memory);

// For a running goroutine, where in its function is unknown: whether that function has a loop which
// runs with `mutex` locked, and calls nothing that would have shown it there.
bool LoopsWhileLocked(const Mutex& mutex, const GoroutineStack::Frame& frame,
                      const StackCopy& stack, CodeReader& code, const ProcessMemory& memory);

}  // namespace pilotlight::go
