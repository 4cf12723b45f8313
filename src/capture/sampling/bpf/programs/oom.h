#pragma once

// Notes the OOM killer's victims as their last thread exits. The tracepoint mark_victim would run
// in whichever task ran out of memory, and before Linux 6.9 it gives no more than a global id.

#include "capture/sampling/bpf/programs/oom_record.h"
#include "capture/sampling/bpf/programs/target.h"

// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier): CO-RE drops the suffix.
struct signal_struct___oom {
  struct {
    int counter;
  } live;
  int group_exit_code;
  unsigned long maxrss;
  struct mm_struct* oom_mm;
} __attribute__((preserve_access_index));

struct task_struct___oom {
  struct signal_struct___oom* signal;
} __attribute__((preserve_access_index));
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)

SPARSE_HASH(oom_victims, __u32, struct OomRecord, 1024);  // By process id.

SEC("tp_btf/sched_process_exit")
int note_oom_victim(__u64* arguments) {
  enum { kKillSignal = 9 };
  struct task_struct* task = (struct task_struct*)arguments[0];
  const struct signal_struct___oom* signal = ((struct task_struct___oom*)task)->signal;
  // A process that was already on its way out is marked too, to let it use the reserves.
  if (!signal->oom_mm || signal->group_exit_code != kKillSignal) return 0;
  if (BPF_CORE_READ(signal, live.counter) != 0) return 0;
  const __u32 pid = CurrentTarget(task);
  const struct OomRecord record = {bpf_ktime_get_ns(), signal->maxrss};
  if (pid != 0) bpf_map_update_elem(&oom_victims, &pid, &record, BPF_ANY);
  return 0;
}
