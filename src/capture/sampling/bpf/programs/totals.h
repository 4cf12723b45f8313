#pragma once

// The target's totals, from the counts that the kernel keeps for every task anyway. Perf events
// would give the same, but each of the target's switches would have to carry them along.

#include "capture/sampling/bpf/programs/target.h"

SHARED_ARRAY(totals, struct Totals, 1);

// How much of a task's counts is in `totals`.
struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct Totals);
} added_totals SEC(".maps");

// Two programs may be at one task at once. The swap lets only one of them add each part.
static __always_inline void AddNews(struct task_struct* task, struct Totals* added) {
  struct Totals* sums = Element(&totals, 0);
  if (!sums || !added) return;
  const __u64 counts[kTotalCount] = {
      [kTotalCpuNanos] = task->se.sum_exec_runtime,
      [kTotalSwitches] = task->nvcsw + task->nivcsw,
      [kTotalMigrations] = task->se.nr_migrations,
      [kTotalFaults] = task->min_flt + task->maj_flt,
  };
  const int from_before = added->since == 0 && task->start_time < sums->since;
  added->since = sums->since;
#pragma unroll
  for (int total = 0; total < kTotalCount; ++total) {
    const __u64 before = __sync_lock_test_and_set(&added->counts[total], counts[total]);
    if (!from_before) __sync_fetch_and_add(&sums->counts[total], counts[total] - before);
  }
}

static __always_inline int CountIfTarget(struct task_struct* task) {
  if (!IsTargetPid(ProcessId(task))) return 0;
  AddNews(task, bpf_task_storage_get(&added_totals, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE));
  return 0;
}

SEC("iter/task")
int count_tasks(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  return task ? CountIfTarget(task) : 0;
}

SEC("tp_btf/sched_process_exit")
int count_exiting(__u64* arguments) { return CountIfTarget((struct task_struct*)arguments[0]); }

// A task's CPU time lags by up to a tick until it has left the CPU for good. By then it has no id.
SEC("tp_btf/sched_process_free")
int count_ended(__u64* arguments) {
  struct task_struct* task = (struct task_struct*)arguments[0];
  AddNews(task, bpf_task_storage_get(&added_totals, task, 0, 0));
  return 0;
}
