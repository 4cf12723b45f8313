#pragma once

// User space runs this over all tasks at the start and at the end of every batch. It gives state
// to the target's threads, and accounts for waits that are still going on, so that a thread which
// never wakes is seen too.

#include "capture/sampling/bpf/programs/waits.h"

enum { kDeepestCgroup = 24, kExiting = 0x4 };

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct BlockedRecord);
} sweep_scratch SEC(".maps");

// The field's width varies.
static __always_inline int IsOnCpu(struct task_struct* task) {
  return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) != 0;
}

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

static __always_inline void ReportBlocked(struct seq_file* output, struct task_struct* task,
                                          struct BlockedRecord* record) {
  record->switches = task->nvcsw + task->nivcsw;
  record->has_user_stack =
      HasUserStack(task) && ReadUserRegisters(task, &record->saved, &record->state);
  record->main_stack_top = task->mm ? task->mm->start_stack + 8 : 0;
  const long size = bpf_get_task_stack(task, record->frames, sizeof record->frames, 0);
  record->kernel_frames = size > 0 ? (__u64)size / sizeof(__u64) : 0;
  bpf_seq_write(output, record, sizeof *record);
}

SEC("iter/task")
int sweep_threads(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  struct BlockedRecord* record = Element(&sweep_scratch, 0);
  struct Tuning* tuned = Element(&tuning, 0);
  if (!task || !record || !tuned || task->flags & kExiting) return 0;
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
  if (!state || tuned->waits_are_stale) {
    ++tuned->threads_found;
    state = NewStateOf(task);
    if (!state || IsOnCpu(task)) return 0;
    state->wait = blocked ? WaitOf(task, 0) : (struct Wait){0, kStreamRunqueue, 0};
    state->run_delay = RunDelay(task);
    __sync_val_compare_and_swap(&state->since, 0, now);
    if (IsOnCpu(task)) state->since = 0;  // It came on meanwhile.
    return 0;
  }

  const __u64 since = state->since;
  const struct Wait wait = state->wait;
  if (!blocked || since == 0 || wait.kind == kStreamRunqueue || wait.flags & kWaitDecided) return 0;
  if (since + tuned->shortest_swept_wait > now) return 0;
  if (__sync_val_compare_and_swap(&state->since, since, now) != since) return 0;
  record->sample.weight = SampleBySize(UntilSample(state, wait.kind), now - since, wait.kind);
  if (record->sample.weight == 0) return 0;
  // Its holder is to be named for this part too, so the wait's end must be sampled.
  if (wait.futex != 0 || wait.flags & kWaitKernelLock) state->wait.flags |= kWaitSwept;

  const struct WaitDetails details = {.blocked = now - since,
                                      .futex = wait.futex,
                                      .subject = WaitSubjectOf(task),
                                      .stream = wait.kind,
                                      .flags = wait.flags};
  DescribeTask(&record->sample, task, pid);
  record->sample.time = now;
  __builtin_memcpy(record->sample.details, &details, sizeof details);
  ReportBlocked(context->meta->seq, task, record);
  return 0;
}
