#include "capture/waits/native_locks.h"

#include <linux/futex.h>

#include <cstdint>

namespace pilotlight {
namespace {

// These layouts are part of glibc's ABI on every 64-bit machine.
struct PthreadMutex {
  std::uint32_t word, count, owner, users, kind;
};

struct PthreadRwlock {
  std::uint32_t readers, writers, phase_futex, writers_futex, pad3, pad4, writer;
};

std::optional<LockHolder> HolderIfThread(std::uint32_t tid) {
  if (tid == 0 || tid >= kMaxPids) return std::nullopt;
  return LockHolder{.own_tid = static_cast<int>(tid)};
}

std::optional<LockHolder> OwnerInWord(std::uint64_t futex, const ProcessMemory& memory) {
  const auto word = memory.Read<std::uint32_t>(futex);
  if (word == 0) return LockHolder{};
  return HolderIfThread(word.value_or(0) & FUTEX_TID_MASK);
}

// glibc's internal locks, such as malloc's, sleep the same way but are a single word.
std::optional<LockHolder> MutexOwner(std::uint64_t futex, const ProcessMemory& memory) {
  constexpr std::uint32_t kKindBits = 0x3ff;
  const auto mutex = memory.Read<PthreadMutex>(futex);
  if (!mutex) return std::nullopt;
  if (mutex->word == 0) return LockHolder{};
  const bool is_plausible = futex % 8 == 0 && mutex->word <= 2 && mutex->users - 1 < kMaxPids &&
                            (mutex->kind & ~kKindBits) == 0;
  return is_plausible ? HolderIfThread(mutex->owner) : std::nullopt;
}

std::optional<LockHolder> RwlockWriter(std::uint64_t futex, const ProcessMemory& memory) {
  constexpr std::uint32_t kWritePhase = 1;
  constexpr std::uint32_t kWriteLocked = 2;
  constexpr int kReaderShift = 3;
  const auto lock =
      memory.Read<PthreadRwlock>(futex / 8 * 8 - offsetof(PthreadRwlock, phase_futex));
  if (!lock || lock->pad3 != 0 || lock->pad4 != 0 || lock->phase_futex > 3 ||
      lock->writers_futex > 3) {
    return std::nullopt;
  }
  const bool is_writing = (lock->readers & kWritePhase) != 0;
  if (!is_writing && lock->readers >> kReaderShift != 0) return std::nullopt;
  if ((lock->readers & kWriteLocked) == 0 || lock->writer == 0) return LockHolder{};
  return HolderIfThread(lock->writer);
}

}  // namespace

std::optional<LockHolder> NativeHolderOf(const ThreadLook& waiter, const ProcessMemory& memory) {
  const std::uint32_t operation = waiter.futex_operation & FUTEX_CMD_MASK;
  const std::uint32_t value = waiter.futex_value;
  if (operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2) {
    return OwnerInWord(waiter.futex, memory);
  }
  if (operation == FUTEX_WAIT) {
    if (value == 2) return MutexOwner(waiter.futex, memory);
    // A robust mutex, which is never private.
    const bool is_robust = (value & FUTEX_WAITERS) != 0 && waiter.futex_operation == FUTEX_WAIT;
    return is_robust ? OwnerInWord(waiter.futex, memory) : std::nullopt;
  }
  // Without a timeout glibc asks for the real-time clock, which Rust never does.
  const bool is_glibcs =
      (waiter.futex_operation & FUTEX_CLOCK_REALTIME) != 0 || waiter.has_timeout != 0;
  if (operation != FUTEX_WAIT_BITSET || !is_glibcs || (value != 2 && value != 3))
    return std::nullopt;
  if (waiter.has_timeout != 0 && value == 2) {
    const auto owner = MutexOwner(waiter.futex, memory);
    if (owner && owner->own_tid != 0) return owner;
  }
  return RwlockWriter(waiter.futex, memory);
}

}  // namespace pilotlight
