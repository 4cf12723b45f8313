#pragma once

// The few kernel types that the programs read. libbpf finds each field's real offset at load time
// (CO-RE), so the build needs nothing from the running kernel.

#include <linux/bpf.h>
#include <linux/types.h>
// These need the two above.
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "capture/sampling/bpf/programs/shared.h"

// NOLINTBEGIN(readability-identifier-naming): the names must be the kernel's.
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

struct rw_semaphore {};

struct mm_struct {
  struct rw_semaphore mmap_lock;
  unsigned long start_code;
  unsigned long start_stack;
};

struct vm_struct {
  unsigned int nr_pages;
};

struct vm_area_struct {
  unsigned long vm_end;
};

struct cpu_context {
  unsigned long fp;
};

struct thread_struct {
#ifdef UNWIND_ARM64
  struct {
    unsigned long tp_value;
  } uw;
  struct cpu_context cpu_context;
#else
  unsigned long fsbase;
  unsigned long sp;
#endif
};

struct pt_regs {
#ifdef UNWIND_ARM64
  __u64 regs[31];
  __u64 orig_x0;
  __s32 syscallno;
#else
  unsigned long di, si, dx, r10, sp, orig_ax;
#endif
};

struct kernfs_node {
  __u64 id;
};

struct cgroup_subsys_state {
  struct cgroup* cgroup;
  struct cgroup_subsys_state* parent;
};

struct cgroup {
  struct cgroup_subsys_state self;
  struct kernfs_node* kn;
};

struct css_set {
  struct cgroup* dfl_cgrp;
};

struct sched_info {
  unsigned long long run_delay;
  unsigned long long last_queued;
};

struct rq {
  __u64 clock;
  __u64 clock_task;
};

struct cfs_rq {
  struct rq* rq;
};

struct thread_info {
  __u32 cpu;
};

struct sched_entity {
  __u64 exec_start;
  __u64 sum_exec_runtime;
  __u64 nr_migrations;
  struct cfs_rq* cfs_rq;
};

struct task_io_accounting {
  __u64 read_bytes;
  __u64 write_bytes;
};

struct task_struct {
  struct thread_info thread_info;
  unsigned int __state;
  int on_cpu;
  unsigned in_iowait : 1;
  unsigned long nvcsw;
  unsigned long nivcsw;
  unsigned long min_flt;
  unsigned long maj_flt;
  struct sched_entity se;
  struct sched_info sched_info;
  struct task_io_accounting ioac;
  struct css_set* cgroups;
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
  void* stack;
  struct vm_struct* stack_vm_area;
};

struct bvec_iter {
  unsigned int bi_size;
};

struct bio {
  __u32 bi_opf;
  struct bvec_iter bi_iter;
};

struct folio {
  unsigned long _flags_1;
  unsigned char _folio_order;  // Moved into _flags_1 in 6.6.
};

struct bpf_iter_meta {
  struct seq_file* seq;
  __u64 seq_num;
};

struct bpf_iter__task {
  struct bpf_iter_meta* meta;
  struct task_struct* task;
};

enum pageflags { PG_head };
enum req_flag_bits { __REQ_IDLE };

#pragma clang attribute pop
// NOLINTEND(readability-identifier-naming)

// BASIC_BPF is the build for Linux 5.10 to 6.0. There the running task is only an address, and a
// function that takes a pointer must be static, so it is verified anew at each call.
#ifdef BASIC_BPF
#define KERNEL_FIELD(pointer, field) BPF_CORE_READ(pointer, field)
#define VERIFIED_ONCE static __noinline
static __always_inline struct task_struct* CurrentTask(void) {
  return (struct task_struct*)bpf_get_current_task();
}
#else
#define KERNEL_FIELD(pointer, field) (pointer)->field
#define VERIFIED_ONCE __noinline
static __always_inline struct task_struct* CurrentTask(void) { return bpf_get_current_task_btf(); }
#endif

static __always_inline __u64 AddressOf(const void* pointer) {
  __u64 address = 0;  // The verifier would follow a cast.
  bpf_probe_read_kernel(&address, sizeof address, (const void*)&pointer);
  return address;
}

// task_struct::flags of tasks that never run user code: PF_IO_WORKER, PF_USER_WORKER, PF_KTHREAD.
enum { kKernelThread = 0x200000, kTaskWithoutUserCode = 0x10 | 0x4000 | kKernelThread };

// Of task_struct::__state.
enum { kTaskDead = 0x80, kTaskWaking = 0x200 };

// Part of the kernel's stable interface.
struct PerfEventContext {
  struct SavedRegisters registers;
  __u64 sample_period;
};
