#pragma once

// Who held the lock that a task slept on, and time spent spinning on the kernel's locks.

#include "capture/sampling/bpf/programs/waits.h"

// Whether the running task is releasing the lock that `waiter` sleeps on. Otherwise a timeout or
// a signal wakes it, and the running task has nothing to do with that.
static __always_inline int IsReleasing(struct task_struct* task, struct task_struct* waiter,
                                       const struct Wait* wait) {
  if (wait->flags & kWaitKernelLock) return 1;  // Those have no timeouts.
  const struct SystemCall call = SystemCallOf(task);
  if (call.number != kCallFutex) return 0;
  if (task->tgid == waiter->tgid) return call.arguments[0] == wait->futex;
  return !(call.arguments[1] & kFutexPrivate) && (call.arguments[0] ^ wait->futex) % 4096 == 0;
}

// Runs in the waker. Whether the wait is sampled is decided here, so that the waiter's and the
// holder's stacks stand for exactly the same time.
static __always_inline int OnWaking(__u64* arguments) {
  struct task_struct* waiter = (struct task_struct*)arguments[0];
  struct ThreadState* state = StateOf(waiter);
  if (!state) return 0;
  const __u64 since = state->since;
  const struct Wait wait = state->wait;
  const int may_be_lock = wait.futex != 0 || wait.flags & kWaitKernelLock;
  if (since == 0 || !may_be_lock || wait.flags & kWaitDecided) return 0;

  const __u64 now = bpf_ktime_get_ns();
  const struct WaitDetails details = {.blocked = now > since ? now - since : 0,
                                      .flags = kWaitDecided};
  state->blocked = details.blocked;
  state->blocked_weight =
      SampleBySize(UntilSample(state, wait.kind), SampledAmount(&details), wait.kind);
  state->wait.flags |= kWaitDecided;
  const int owed = wait.flags & kWaitRetried && state->holder_owed;
  if (state->blocked_weight == 0 && !(wait.flags & kWaitSwept) && !owed) return 0;
  struct task_struct* task = bpf_get_current_task_btf();
  const int released = IsReleasing(task, waiter, &wait);
  if (wait.flags & kWaitRetried) state->holder_owed = !released;
  if (owed && released) state->wait.flags |= kWaitSwept;
  const __u32 pid = released ? CurrentTarget(task) : 0;
  struct Scratch* scratch = pid ? BeginSample(kContextTask, kSampleHolder, task, pid, now) : 0;
  if (!scratch) return 0;
  scratch->record.sample.details[0] = ThreadId(waiter);
  AddKernelStack(scratch, arguments);
  if (FinishSample(scratch->record.sample.scratch)) state->wait.flags |= kWaitHolderSent;
  return 0;
}

SEC("tp_btf/sched_waking")
int on_waking(__u64* arguments) { return TIMED_HOOK(OnWaking(arguments)); }

// contention_begin's flags.
enum { kLockSpins = 1, kLockRead = 2, kLockWrite = 4, kLockRealTime = 8, kLockIsMutex = 32 };

SEC("tp_btf/contention_begin")
int on_contention_begin(__u64* arguments) {
  const __u64 lock = arguments[0];
  const __u32 flags = arguments[1];
  if (flags & kLockSpins && !(flags & kLockIsMutex)) {
    struct CpuState* cpu = Element(&cpus, 0);
    if (!cpu) return 0;
    cpu->spin_lock = lock;
    cpu->spinning_since = bpf_ktime_get_ns();
    return 0;
  }
  // What is left without flags is a semaphore, which has no holder.
  if (!(flags & (kLockRead | kLockWrite | kLockRealTime | kLockIsMutex))) return 0;
  struct task_struct* task = bpf_get_current_task_btf();
  struct ThreadState* state = StateOf(task);
  if (!state || state->kernel_lock != 0) return 0;  // A mutex begins again when it stops spinning.
  const __u64 mmap_lock =
      (__u64)BPF_CORE_READ(task, mm) + bpf_core_field_offset(struct mm_struct, mmap_lock);
  state->kernel_lock = lock == mmap_lock                  ? kWaitMmapLock
                       : flags & (kLockRead | kLockWrite) ? kWaitKernelRwsem
                                                          : kWaitKernelMutex;
  state->contended_since = bpf_ktime_get_ns();
  state->contended_lock = lock;
  return 0;
}

// Samples the time that the task spent on a CPU, contending. Its time asleep is a wait.
SEC("tp_btf/contention_end")
int on_contention_end(__u64* arguments) {
  struct CpuState* cpu = Element(&cpus, 0);
  if (!cpu) return 0;
  struct task_struct* task = bpf_get_current_task_btf();
  struct WaitDetails details = {.stream = kStreamSpin, .flags = kWaitKernelSpinlock};
  __u64 since = cpu->spinning_since;
  if (cpu->spin_lock == arguments[0]) {
    cpu->spin_lock = 0;
    // If one of our programs is at work here, this may be the ring's own lock, now held.
    if (AnySampleUnderWay()) return 0;
  } else {
    struct ThreadState* state = StateOf(task);
    if (!state || state->kernel_lock == 0 || state->contended_lock != arguments[0]) return 0;
    since = state->contended_since;
    details.flags = state->kernel_lock;
    state->kernel_lock = 0;
  }
  const __u64 now = bpf_ktime_get_ns();
  details.blocked = now > since ? now - since : 0;
  const __u64 weight = SampleBySize(&cpu->until_sample, details.blocked, kStreamSpin);
  if (weight != 0) SampleWait(arguments, /*is_kprobe=*/0, task, now, weight, &details);
  return 0;
}
