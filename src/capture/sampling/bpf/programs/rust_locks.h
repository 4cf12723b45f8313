#pragma once

// Tells the locks of Rust's standard library from its condition variable, which sleeps by the same
// system call, where no symbol says which it is. Plain C, for BPF and for user space.

#include "unwind/state.h"

enum {
  kRustFutexWait = 0x89,  // FUTEX_WAIT_BITSET, private.
  kRustCallBytes = 24,
  kRustRwLockSlots = 1024,
};

// The RwLocks that have been recognised, by a hash. Two that share a slot only forget that.
struct RustRwLocks {
  __u64 keys[kRustRwLockSlots];
};

// An RwLock's first word counts its readers in 30 bits, or has them all set for a writer. The two
// above say that readers or writers wait. With every bit set it could be any -1, such as a parked
// thread's, but then an earlier waiter has shown what it is.
static inline int IsRustRwLockAt(struct RustRwLocks* known, __u64 key, __u32 state) {
  __u64* slot = &known->keys[(key * 0x9e3779b97f4a7c15 >> 32) % kRustRwLockSlots];
  if (state == ~0U) return *slot == key;
  const __u32 all_holders = (1U << 30) - 1;
  const __u32 holders = state & all_holders;
  if (state >> 30 == 0 || (holders != all_holders && (state >> 31 == 0 || holders - 1 >= 1024))) {
    return 0;
  }
  *slot = key;
  return 1;
}

// Readers sleep on that word, and writers on a counter that follows it.
static inline int IsRustRwLock(struct RustRwLocks* known, __u64 process_key, __u64 futex,
                               __u32 value, __u32 word_before) {
  return IsRustRwLockAt(known, process_key + futex, value) ||
         (word_before >> 31 && IsRustRwLockAt(known, process_key + futex - 4, word_before));
}

// A Mutex sleeps on the constant 2, and a Condvar on a counter that may happen to be 2. `code` is
// what precedes the return address of libc's `syscall`.
static inline int PassesConstantTwo(const __u8* code) {
#ifdef UNWIND_ARM64
  const __u8 load[] = {0x43, 0x00, 0x80, 0x52};  // mov w3, #2
#else
  const __u8 load[] = {0xb9, 0x02, 0x00, 0x00};  // mov ecx, 2
#endif
  __u32 wanted = 0;
  __builtin_memcpy(&wanted, load, sizeof wanted);
  __u32 window = 0;
  for (int index = 0; index < kRustCallBytes; ++index) {
    window = window >> 8 | (__u32)code[index] << 24;
    if (window == wanted) return 1;
  }
  return 0;
}
