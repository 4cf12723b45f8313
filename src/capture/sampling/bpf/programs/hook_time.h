#pragma once

// The time spent in the scheduler's hooks, sampled or not. Reading the clock twice costs as much as
// a hook does, so only some runs are timed.

#include "capture/sampling/bpf/programs/thread_state.h"

enum {
  kTimedHookStride = 127,  // A prime, so that no pattern of hooks falls in step with it.
  // A longer run took a sample, which is timed by itself, or was interrupted.
  kLongestHookNanos = 2000,
  // The way from the tracepoint to a hook and back costs about as much as what can be timed.
  kWholeCostFactor = 2,
};

static __always_inline __u64 BeginHook(void) {
  struct CpuState* cpu = Element(&cpus, 0);
  if (!cpu || ++cpu->untimed_hooks < kTimedHookStride) return 0;
  cpu->untimed_hooks = 0;
  return bpf_ktime_get_ns();
}

static __always_inline int EndHook(__u64 began) {
  if (began == 0) return 0;
  const __u64 nanos = bpf_ktime_get_ns() - began;
  struct Counters* counts = Element(&counters, ScratchIndex(kContextTask));
  if (!counts) return 0;
  counts->hook_nanos +=
      kWholeCostFactor * kTimedHookStride * (nanos < kLongestHookNanos ? nanos : kLongestHookNanos);
  return 0;
}

#define TIMED_HOOK(call)             \
  ({                                 \
    const __u64 began = BeginHook(); \
    call;                            \
    EndHook(began);                  \
  })
