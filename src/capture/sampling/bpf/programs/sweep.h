#pragma once

// User space runs this over all tasks at the start and at the end of every batch. It gives state
// to the target's threads, and accounts for waits that are still going on, so that a thread which
// never wakes is seen too.

#include "capture/sampling/bpf/programs/inactive_stack.h"
#include "capture/sampling/bpf/programs/state_samples.h"
#include "capture/sampling/bpf/programs/waits.h"

enum { kDeepestCgroup = 24, kExiting = 0x4 };

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct BlockedRecord);
} sweep_scratch SEC(".maps");

static __always_inline int IsInTargetCgroup(struct task_struct* task) {
  const struct cgroup* cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
  for (int level = 0; level < kDeepestCgroup && cgroup; ++level) {
    if (BPF_CORE_READ(cgroup, kn, id) == settings.cgroup_id) return 1;
    cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
  }
  return 0;
}

static __always_inline int IsTarget(struct task_struct* task, __u32 pid) {
  if (pid == 0 || task->flags & kKernelThread) return 0;
  if (settings.filter == kFilterPids) return IsTargetPid(pid);
  return settings.filter == kFilterNone || IsInTargetCgroup(task);
}

// What user space needs to copy the stack.
static __always_inline void ReadBlockedRegisters(struct task_struct* task,
                                                 struct BlockedRecord* record) {
  record->switches = task->nvcsw + task->nivcsw;
  record->has_user_stack =
      HasUserStack(task) && ReadUserRegisters(task, &record->saved, &record->state);
  record->main_stack_top = task->mm ? task->mm->start_stack + 8 : 0;
  const struct SystemCall call = SystemCallOf(task);
  record->possible_rust_lock = MayBeRustLock(&call) ? call.arguments[0] : 0;
}

static __always_inline void DescribeBlocked(struct task_struct* task, __u32 pid, __u64 now,
                                            const struct WaitDetails* details,
                                            struct BlockedRecord* record) {
  DescribeTask(&record->sample, task, pid);
  record->sample.time = now;
  __builtin_memcpy(record->sample.details, details, sizeof *details);
  ((struct WaitDetails*)record->sample.details)->subject = WaitSubjectOf(task);
  const long size = bpf_get_task_stack(task, record->frames, sizeof record->frames, 0);
  record->kernel_frames = size > 0 ? (__u64)size / sizeof(__u64) : 0;
  WalkInactiveStack(task, record);
}

SEC("iter/task")
int sweep_threads(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  struct BlockedRecord* record = Element(&sweep_scratch, 0);
  struct Tuning* tuned = Element(&tuning, 0);
  if (!task || !record || !tuned) return 0;
  if (context->meta->seq_num == 0) SetSchedulerClockOffset(tuned);
  if (task->flags & kExiting) return 0;
  const __u32 pid = ProcessId(task);
  struct ThreadState* state = StateOf(task);
  if (!IsTarget(task, pid)) {
    if (state) bpf_task_storage_delete(&threads, task);
    return 0;
  }

  const __u64 now = bpf_ktime_get_ns();
  const int blocked = task->__state != 0 && !IsOnCpu(task);
  if (state && tuned->waits_are_stale) {
    state->since = 0;
    state->kernel_lock = 0;
  }
  if (!state || state->since == 0) {
    ++tuned->threads_found;
    state = NewStateOf(task);
    if (!state || IsOnCpu(task)) return 0;
    state->wait = blocked ? WaitOf(task, 0) : (struct Wait){0, kStreamRunqueue, 0};
    state->wait.flags |= blocked ? kWaitSwept : 0;
    state->began = LastRan(task, now);
    state->run_delay = RunDelay(task) + (blocked ? 0 : QueuedFor(task, now));
    struct Counters* counts = Element(&counters, 0);
    if (counts && state->wait.futex != 0) ++counts->lock_waits;
    __sync_val_compare_and_swap(&state->since, 0, now);
    if (IsOnCpu(task)) state->since = 0;  // It came on meanwhile.
    return 0;
  }

  if (blocked && state->wait.futex == 0 && state->wait.kind != kStreamRunqueue &&
      LocksLookIdle(task)) {
    state->wait.futex = WaitOf(task, 0).futex;
  }
  const __u64 since = state->since;
  const struct Wait wait = state->wait;
  const __u64 began = wait.flags & kWaitSwept ? state->began : since;
  if (!blocked || since == 0 || since > now || wait.kind == kStreamRunqueue) return 0;
  if (began >= tuned->sweeps_waits_before) return 0;
  if (__sync_val_compare_and_swap(&state->since, since, now) != since) return 0;
  const struct WaitDetails details = {.earlier = since - began,
                                      .blocked = now - since,
                                      .futex = wait.futex,
                                      .stream = wait.kind,
                                      .flags = wait.flags};
  record->sample.weight = SampleBlocked(state, &details);
  state->began = began;
  state->wait.flags = (wait.flags & ~kWaitWhole) | kWaitSwept |
                      (record->sample.weight == details.blocked ? kWaitWhole : 0);
  if (record->sample.weight == 0) return 0;
  ReadBlockedRegisters(task, record);
  DescribeBlocked(task, pid, now, &details, record);
  bpf_seq_write(context->meta->seq, record, sizeof *record);
  return 0;
}
