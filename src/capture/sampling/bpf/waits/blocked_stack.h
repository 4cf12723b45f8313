#pragma once

// Reading a thread that is off the CPU, from outside. It is neither stopped nor woken.

#include <memory>

#include "capture/model/events.h"
#include "capture/sampling/bpf/programs/rust_locks.h"
#include "capture/sampling/bpf/programs/shared.h"

namespace pilotlight {

// Its user stack, still to be unwound. The copy is torn if the thread runs meanwhile.
std::shared_ptr<RawStack> CopyUserStack(int tid, const BlockedRecord& record);

// What only the thread's own memory tells, which the kernel's programs cannot read from outside.
// Zero unless it waits for one of Rust's locks.
std::uint64_t RustLockOf(const BlockedRecord& record, RustRwLocks& known);

// For a wait that has turned out to be for the lock at `futex`.
void SetLock(std::uint64_t futex, WaitDetails& details);

}  // namespace pilotlight
