#pragma once

#include <optional>

#include "capture/sampling/bpf/programs/look_records.h"
#include "runtimes/lock_holder.h"
#include "runtimes/process_memory.h"

namespace pilotlight {

// Who holds the mutex or read-write lock of glibc's that `waiter` sleeps on, or the kernel's
// priority-inheriting one. Nothing for a lock that records no owner, or is held by readers.
std::optional<LockHolder> NativeHolderOf(const ThreadLook& waiter, const ProcessMemory& memory);

}  // namespace pilotlight
