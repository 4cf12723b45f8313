#pragma once

// Each tick of the clock also notes the state of a few threads, in turn. The interrupt is paid for
// already, and unlike a look from user space it takes the CPU from nobody.

#include "capture/sampling/bpf/programs/look_records.h"
#include "capture/sampling/bpf/programs/maps.h"
#include "capture/sampling/bpf/programs/system_calls.h"

enum { kShortestStateGap = 3000000, kDeepestSite = 1 << 20 };

SHARED_ARRAY(watch_list, struct WatchList, 1);

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 1 << 16);
} state_ring SEC(".maps");

struct TickStates {
  __u64 last_tick;
  struct StateSample samples[kStatesPerTick];
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct TickStates);
} tick_states SEC(".maps");

// The field's width varies.
static __always_inline int IsOnCpu(const struct task_struct* task) {
  return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) != 0;
}

// The threads of a pool have the same depths. A coroutine's stack has no known top.
static __always_inline __u64 StackDepth(const struct WatchedThread* thread, __u64 sp) {
  if (thread->main_stack_top - sp < kDeepestSite) return thread->main_stack_top - sp;
  return thread->thread_pointer - sp < kDeepestSite ? thread->thread_pointer - sp : 0;
}

// Fills all but the time. Zero if the thread is gone. Not static, so that it is verified only once.
__noinline int SampleState(const struct WatchedThread* thread, struct StateSample* sample) {
  if (!thread || !sample) return 0;
  const struct task_struct* task = (const struct task_struct*)thread->task;
  if ((__u32)BPF_CORE_READ(task, pid) != thread->kernel_tid) return 0;
  sample->tid = thread->tid;
  sample->switches = BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw);
  sample->site = sample->mutex = 0;
  sample->state = kThreadRunning;
  if (IsOnCpu(task)) return 1;
  const __u32 state = BPF_CORE_READ(task, __state);
  if (state & kTaskDead) return 0;
  sample->state = state == 0 || state == kTaskWaking ? kThreadRunnable : kThreadBlocked;

  struct SavedRegisters saved;
  bpf_probe_read_kernel(&saved, sizeof saved, (const void*)thread->registers);
#ifdef UNWIND_ARM64
  const struct pt_regs* whole = (const struct pt_regs*)thread->registers;
  const long call = BPF_CORE_READ(whole, syscallno);
  const __u64 futex = BPF_CORE_READ(whole, orig_x0), value = saved.x[2], sp = saved.x[31];
#else
  const long call = (long)saved.orig_ax;
  const __u64 futex = saved.di, value = saved.dx, sp = saved.sp;
#endif
  if (call < 0) return 1;  // It could be anywhere, so all such places are one site.
  sample->site = MixWord(MixWord(MixWord(0, call + 1), saved.ip), StackDepth(thread, sp));
  if (call == kCallFutex && (__u32)value == 2) sample->mutex = futex;
  return 1;
}

// CPUs share the cursor without a lock. If they race, a thread is sampled twice or next time.
__noinline int SampleStates(__u64 now) {
  struct WatchList* list = Element(&watch_list, 0);
  if (!list || list->extent < 2) return 0;
  struct TickStates* tick = Element(&tick_states, 0);
  if (!tick || now - tick->last_tick < kShortestStateGap) return 0;
  const __u32 extent = list->extent;
  __u32 cursor = list->cursor;
  if (cursor >= extent / 2) {
    if (now - list->round_began < kShortestStateGap) return 0;
    list->round_began = now;
    cursor = 0;
  }
  list->cursor = cursor + kStatesPerTick;
  tick->last_tick = now;

  const __u64 began = bpf_ktime_get_ns();
  __u64 count = 0;
#pragma nounroll
  for (; count < kStatesPerTick && cursor + count < extent / 2; ++count) {
    __u64 slot = extent % 2 * kMaxWatchedThreads + cursor + count;
    barrier_var(slot);
    struct StateSample* sample = &tick->samples[count];
    if (!SampleState(&list->threads[slot % (2 * kMaxWatchedThreads)], sample)) sample->tid = 0;
    sample->time = now;
  }
  barrier_var(count);
  if (count > kStatesPerTick) return 0;
  bpf_ringbuf_output(&state_ring, tick->samples, count * sizeof *tick->samples, BPF_RB_NO_WAKEUP);
  struct Counters* counts = Element(&counters, ScratchIndex(kContextInterrupt));
  if (counts) counts->nanos += bpf_ktime_get_ns() - began;
  return 0;
}

// For a capture without `cpu`, whose program would do this.
SEC("perf_event")
int on_state_clock(void* context) {
  (void)context;
  SampleStates(bpf_ktime_get_ns());
  return 0;
}
