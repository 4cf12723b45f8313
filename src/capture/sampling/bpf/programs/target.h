#pragma once

// Which tasks are profiled, and what they are called in our PID namespace.

#include "capture/sampling/bpf/programs/maps.h"

enum { kDeepestPidNamespace = 32 };

// Zero if the id has no number in our namespace. Not static, so that it is verified only once.
__noinline __u32 NumberInOurNamespace(__u64 pid_address) {
  const struct pid* pid = (const struct pid*)pid_address;
  const __u32 deepest = BPF_CORE_READ(pid, level);
  const char* numbers = (const char*)pid + bpf_core_field_offset(struct pid, numbers);
  for (__u32 level = 1; level <= kDeepestPidNamespace && level <= deepest; ++level) {
    const struct upid* number = (const void*)(numbers + level * bpf_core_type_size(struct upid));
    if (BPF_CORE_READ(number, ns, ns.inum) == settings.pid_namespace) {
      return BPF_CORE_READ(number, nr);
    }
  }
  return 0;
}

static __always_inline __u32 ProcessId(struct task_struct* task) {
  if (settings.pid_namespace == 0) return KERNEL_FIELD(task, tgid);
  return NumberInOurNamespace((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
}

static __always_inline __u32 ThreadId(struct task_struct* task) {
  if (settings.pid_namespace == 0) return KERNEL_FIELD(task, pid);
  return NumberInOurNamespace((__u64)BPF_CORE_READ(task, thread_pid));
}

static __always_inline int IsTargetPid(__u32 pid) {
  const __u64* bits = Element(&target_pids, pid / 64);
  return bits && (*bits >> pid % 64 & 1);
}

// The running task's process id if it is a target, else zero.
static __always_inline __u32 CurrentTarget(struct task_struct* task) {
  if (settings.filter == kFilterCgroup && bpf_current_task_under_cgroup(&target_cgroup, 0) != 1) {
    return 0;
  }
  const __u32 pid = ProcessId(task);
  return settings.filter != kFilterPids || IsTargetPid(pid) ? pid : 0;
}

// A child is a target exactly if its parent is, which also clears the bit of a reused id.
SEC("tp_btf/sched_process_fork")
int follow_fork(__u64* arguments) {
  struct task_struct* parent = (struct task_struct*)arguments[0];
  struct task_struct* child = (struct task_struct*)arguments[1];
  if (child->tgid == parent->tgid) return 0;
  const __u32 pid = ProcessId(child);
  __u64* bits = Element(&target_pids, pid / 64);
  if (pid == 0 || !bits) return 0;
  const __u64 bit = 1ULL << pid % 64;
  const int is_target = IsTargetPid(ProcessId(parent));
#ifdef BASIC_BPF  // Adding is its only atomic operation.
  __sync_fetch_and_add(bits, (is_target ? bit : 0) - (*bits & bit));
#else
  if (is_target) {
    __sync_fetch_and_or(bits, bit);
  } else {
    __sync_fetch_and_and(bits, ~bit);
  }
#endif
  return 0;
}
