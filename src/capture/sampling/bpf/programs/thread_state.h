#pragma once

// What is kept for each thread whose waits are followed. A thread has this exactly if it is a
// target, so the scheduler's hooks need no other filter. It is never allocated in those hooks,
// where the scheduler's locks are held.

#include "capture/sampling/bpf/programs/scheduler_clock.h"
#include "capture/sampling/bpf/programs/size_sampling.h"
#include "capture/sampling/bpf/programs/target.h"
#include "capture/sampling/bpf/programs/wait_class.h"

struct ThreadState {
  __u64 since;       // From when its time off the CPU is not yet accounted for; zero on the CPU.
  __u64 run_delay;   // The scheduler's total of its time in run queues, when it left the CPU.
  struct Wait wait;  // kStreamRunqueue if it was preempted.
  __u64 began;       // With kWaitSwept: when the whole wait did.
  __u64 contended_since;  // For a sleeping kernel lock: when it began to contend, plus time asleep.
  __u64 contended_lock;
  __u32 kernel_lock;  // A WaitFlag meanwhile.
  __u32 until_sample[kStreamResting + 1];

  __u32 looked_switches;  // Its count of switches at the last look, and if it was blocked, its id.
  __u32 blocked_tid;
  __u32 looked_idle;  // On a futex that was taken for no lock.
  __u64 woken_by;     // The lock whose release last woke it; when; and its `run_delay` then.
  __u64 woken_at;
  __u64 woken_run_delay;
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct ThreadState);
} threads SEC(".maps");

struct CpuState {
  __u64 switched_at;  // Zero once the task that came on has been seen to.
  __u64 spin_lock;
  __u64 spinning_since;
  __u32 until_sample;
  __u32 until_release[2];
  __u32 untimed_hooks;
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct CpuState);
} cpus SEC(".maps");

static __always_inline struct ThreadState* StateOf(struct task_struct* task) {
  return bpf_task_storage_get(&threads, task, 0, 0);
}

static __always_inline struct ThreadState* NewStateOf(struct task_struct* task) {
  return bpf_task_storage_get(&threads, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

// The weight with which to sample the blocked part of a wait, or zero.
static __always_inline __u64 SampleBlocked(struct ThreadState* state,
                                           const struct WaitDetails* details) {
  const __u64 amount = SampledAmount(details);
  if (details->stream == kStreamLock && details->earlier + amount >= kAlwaysKeptLockWait) {
    const struct Tuning* tuned = Element(&tuning, 0);
    return tuned && tuned->thresholds[kStreamLock] != 0 ? amount : 0;
  }
  __u64 stream = ThresholdStream(details);
  barrier_var(stream);
  return stream <= kStreamResting ? SampleBySize(&state->until_sample[stream], amount, stream) : 0;
}

SEC("tp_btf/sched_process_fork")
int follow_thread(__u64* arguments) {
  struct task_struct* child = (struct task_struct*)arguments[1];
  if (child->flags & kKernelThread || CurrentTarget(CurrentTask()) == 0) return 0;
  struct ThreadState* state = NewStateOf(child);
  if (!state) return 0;
  state->since = bpf_ktime_get_ns();
  state->wait.kind = kStreamRunqueue;
  return 0;
}
