#pragma once

// Who releases the locks that tasks sleep on, and time spent spinning on the kernel's locks.

#include "capture/sampling/bpf/programs/waits.h"

enum { kReleaseSlots = 1024 };

// When a futex last woke a waiter. Two that share a slot only forget that.
struct LastRelease {
  __u64 key;
  __u64 time;
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, kReleaseSlots);
  __type(key, __u32);
  __type(value, struct LastRelease);
} last_releases SEC(".maps");

// Otherwise a timeout or a signal wakes the waiter, and the running task has nothing to do with it.
static __always_inline int IsWakingFutex(const struct SystemCall* call) {
  enum { kWakeOperations = 1 << 1 | 1 << 3 | 1 << 4 | 1 << 5 | 1 << 7 | 1 << 10 };
  const __u32 operation = call->arguments[1] & kFutexOperationMask;
  return call->number == kCallFutex && operation < 32 && kWakeOperations >> operation & 1;
}

static __always_inline int IsSameFutex(struct task_struct* task, const struct SystemCall* call,
                                       struct task_struct* waiter, __u64 futex) {
  if (task->tgid == waiter->tgid) return call->arguments[0] == futex;
  return !(call->arguments[1] & kFutexPrivate) && (call->arguments[0] ^ futex) % 4096 == 0;
}

// Since when the running task has held the lock with `waiter` waiting. In a queue each waiter wakes
// the next, which has waited long, but mostly for others.
static __always_inline __u64 HeldSince(struct task_struct* task, struct task_struct* waiter,
                                       __u64 lock, __u64 now) {
  __u64 since = LastRan(waiter, now);
  const __u64 key = MixWord(waiter->tgid, lock);
  struct LastRelease* last = Element(&last_releases, key % kReleaseSlots);
  if (!last) return since;
  if (last->key == key && last->time > since) since = last->time;
  *last = (struct LastRelease){key, now};
  const struct ThreadState* own = StateOf(task);
  // The readers and the writers of one lock sleep on neighbouring words.
  if (!own || own->woken_by - lock + sizeof(__u32) > 2 * sizeof(__u32)) return since;
  if (own->woken_at < since) return since;
  // It was woken during this wait, and had the lock only once it had a CPU.
  return own->woken_at + RunDelay(task) - own->woken_run_delay;
}

// Runs in the waker.
static __always_inline int OnWaking(__u64* arguments) {
  struct task_struct* task = CurrentTask();
  const struct Tuning* tuned = Element(&tuning, 0);
  const struct SystemCall call = SystemCallOf(task);
  if (!tuned || (!IsWakingFutex(&call) && !tuned->follows_switches)) return 0;
  struct task_struct* waiter = (struct task_struct*)arguments[0];
  struct ThreadState* state = StateOf(waiter);
  if (!state) return 0;
  struct Wait wait = state->wait;
  if (!tuned->follows_switches) {
    const struct SystemCall waiting = SystemCallOf(waiter);
    wait = MayBeRustLock(&waiting) ? (struct Wait){waiting.arguments[0], kStreamLock, 0}
                                   : WaitOf(waiter, 0);
  } else if (state->since == 0) {
    return 0;
  }
  // The kernel's locks have no timeouts.
  const int is_kernel_lock = wait.flags & kWaitKernelLock;
  const __u64 lock = is_kernel_lock ? state->contended_lock : wait.futex;
  if (!is_kernel_lock && !(IsWakingFutex(&call) && IsSameFutex(task, &call, waiter, lock)))
    return 0;

  const __u64 now = bpf_ktime_get_ns();
  const __u64 since = HeldSince(task, waiter, lock, now);
  state->woken_by = lock;
  state->woken_at = now;
  state->woken_run_delay = RunDelay(waiter);
  struct CpuState* cpu = Element(&cpus, 0);
  if (!cpu || since >= now) return 0;
  const int is_lock = wait.kind == kStreamLock;
  const __u64 held = now - since;
  const __u64 weight =
      is_lock && held >= kAlwaysKeptLockWait
          ? held
          : SampleBySize(&cpu->until_release[is_lock], held, ReleaseStream(wait.kind));
  if (weight == 0) return 0;
  const struct WaitDetails details = {.blocked = held,
                                      .futex = wait.futex,
                                      .waiter_pid = ProcessId(waiter),
                                      .stream = wait.kind,
                                      .flags = wait.flags};
  SampleWait(arguments, /*is_kprobe=*/0, kSampleRelease, now, weight, &details);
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
  struct task_struct* task = CurrentTask();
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
  struct task_struct* task = CurrentTask();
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
  if (weight != 0) SampleWait(arguments, /*is_kprobe=*/0, kSampleWait, now, weight, &details);
  return 0;
}
