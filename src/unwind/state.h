#pragma once

// Where a walk has got to. Plain C, shared by the BPF programs and user space.

#include <linux/types.h>

// DWARF's register numbers.
#if defined(__aarch64__) || defined(__TARGET_ARCH_arm64)
#define UNWIND_ARM64 1
enum { kRegisterGoroutine = 28, kRegisterFp = 29, kRegisterSp = 31, kRegisterBx = 0xff };
#else
enum { kRegisterBx = 3, kRegisterFp = 6, kRegisterSp = 7, kRegisterGoroutine = 14 };
#endif

enum { kRegisterCount = 32, kMaxUserFrames = 2048, kStackPageSize = 4096 };

// How `pc` came to be.
enum FrameOrigin {
  kFrameCalled = 0,       // A return address: the call is just before it.
  kFrameInterrupted = 1,  // The next instruction to run. All of `registers` are known.
  kFrameResumed = 2,      // The next instruction to run, where a coroutine was left.
};

struct UnwindState {
  __u64 pc;
  __u64 sp;
  __u64 fp;  // Zero if unknown, as is `bx`.
  __u64 bx;
  __u64 origin;          // A FrameOrigin.
  __u64 thread_pointer;  // The base of thread-local storage, or zero.
  // Zero until the walk has left a callback into Go: where that goroutine had called C, and where
  // on the system stack its next callback is.
  __u64 goroutine_pc;
  __u64 goroutine_sp;
  __u64 system_sp;
  __u64 registers[kRegisterCount];
};

// Starts a walk at the interrupted instruction `pc`, once `registers` is filled.
static inline void BeginFrameAt(struct UnwindState* state, __u64 pc) {
  state->pc = pc;
  state->sp = state->registers[kRegisterSp];
  state->fp = state->registers[kRegisterFp];
#ifdef UNWIND_ARM64
  state->bx = 0;
#else
  state->bx = state->registers[kRegisterBx];
#endif
  state->origin = kFrameInterrupted;
  state->goroutine_sp = state->system_sp = 0;
}

// The address that stands for the frame. A call that never returns may be its function's last
// instruction, so a return address itself can belong to the next function.
static inline __u64 FrameAddress(const struct UnwindState* state) {
  return state->pc - (state->origin == kFrameCalled ? 1 : 0);
}
