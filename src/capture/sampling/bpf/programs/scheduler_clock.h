#pragma once

// When a task last ran, and for how long it has been queued, from what the scheduler notes anyway.

#include "capture/sampling/bpf/programs/maps.h"

// The scheduler has a clock of its own, which each run queue reads when it has work to do. That of
// the running task is fresh if the task has just asked for its CPU time.
static __always_inline void SetSchedulerClockOffset(struct Tuning* tuned) {
  struct task_struct* task = CurrentTask();
  if (!bpf_core_field_exists(task->se.cfs_rq)) return;
  const __u64 clock = BPF_CORE_READ(task, se.cfs_rq, rq, clock);
  tuned->scheduler_clock_offset = bpf_ktime_get_ns() - clock;
}

static __always_inline __u64 FromSchedulerClock(__u64 time, __u64 now) {
  const struct Tuning* tuned = Element(&tuning, 0);
  if (!tuned || tuned->scheduler_clock_offset == 0) return now;
  const __u64 converted = time + tuned->scheduler_clock_offset;
  return converted < now ? converted : now;
}

// `now` where the kernel cannot tell.
static __always_inline __u64 LastRan(struct task_struct* task, __u64 now) {
  if (!bpf_core_field_exists(task->se.cfs_rq)) return now;
  const __u64 stamp = task->se.exec_start;
  if (stamp == 0) return now;
  // A task's stamps leave out the time that interrupts and the hypervisor took from its CPU.
  const struct rq* queue = task->se.cfs_rq->rq;
  return FromSchedulerClock(stamp + queue->clock - queue->clock_task, now);
}

// Without CONFIG_SCHED_INFO, the time from waking to running counts as blocked.
static __always_inline __u64 RunDelay(struct task_struct* task) {
  return bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
}

// What RunDelay will gain when a runnable task gets a CPU, so far.
static __always_inline __u64 QueuedFor(struct task_struct* task, __u64 now) {
  if (!bpf_core_field_exists(task->sched_info.last_queued)) return 0;
  const __u64 since = task->sched_info.last_queued;
  return since == 0 ? 0 : now - FromSchedulerClock(since, now);
}
