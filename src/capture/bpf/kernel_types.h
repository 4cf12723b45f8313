#pragma once

// The few kernel types that the programs read. libbpf finds each field's real offset at load time
// (CO-RE), so the build needs nothing from the running kernel.

#include <linux/bpf.h>
#include <linux/types.h>
// These need the two above.
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "unwind/state.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
  unsigned int inum;
};

struct pid_namespace {
  struct ns_common ns;
};

struct upid {
  int nr;
  struct pid_namespace* ns;
};

struct pid {
  unsigned int level;
  struct upid numbers[1];
};

struct mm_struct {
  unsigned long start_code;
  unsigned long start_stack;
};

struct vm_area_struct {
  unsigned long vm_end;
};

struct thread_struct {
#ifdef UNWIND_ARM64
  struct {
    unsigned long tp_value;
  } uw;
#else
  unsigned long fsbase;
#endif
};

struct task_struct {
  unsigned int flags;
  int pid;
  int tgid;
  struct mm_struct* mm;
  struct task_struct* group_leader;
  struct pid* thread_pid;
  __u64 start_time;
  __u64 self_exec_id;
  char comm[16];
  struct thread_struct thread;
};

#pragma clang attribute pop

// task_struct::flags of tasks that never run user code: PF_IO_WORKER, PF_USER_WORKER, PF_KTHREAD.
enum { kTaskWithoutUserCode = 0x10 | 0x4000 | 0x200000 };

// These two are part of the kernel's stable interface.
struct SavedRegisters {
#ifdef UNWIND_ARM64
  __u64 x[32];  // The last is the stack pointer.
  __u64 ip, pstate;
#else
  __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
  __u64 orig_ax, ip, cs, flags, sp, ss;
#endif
};

struct PerfEventContext {
  struct SavedRegisters registers;
  __u64 sample_period;
};
