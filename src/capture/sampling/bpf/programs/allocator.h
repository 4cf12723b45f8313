#pragma once

// Samples the blocks of an allocator that is probed from outside, and keeps those that are live.

#include "capture/sampling/bpf/programs/allocator_records.h"
#include "capture/sampling/bpf/programs/sample.h"

SHARED_ARRAY(probed, struct ProbedProcess, 1);
SPARSE_HASH(probed_blocks, __u64, __u64, 1);  // The values are the samples' ids.
SHARED_ARRAY(watched_words, struct WatchedWord, 1);

// The allocation that a thread is in. Where one of the allocator's functions calls another, the
// inner one takes over, so a block counts once.
struct PendingAllocation {
  __u64 stack_pointer;  // At the entry, and so at the return. Zero if there is none.
  __u64 size;
  __u64 into;  // Where the block's address goes, if it is not returned.
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct PendingAllocation);
} pending_allocations SEC(".maps");

// True with a chance of 1 - exp(-size / interval), as (1 - x / 1024)^1024 in fixed point.
static __always_inline int DrawAllocation(__u64 size, __u64 interval) {
  if (size >= 32 * interval) return 1;
  __u64 passed_over = 0xffffffff - ((size ? size : 1) << 22) / interval;
  for (int squaring = 0; squaring < 10; ++squaring) passed_over = passed_over * passed_over >> 32;
  return bpf_get_prandom_u32() > passed_over;
}

static __always_inline void ForgetBlock(__u64 key) {
  // Deleting takes a lock, even where there is nothing to delete.
  if (bpf_map_lookup_elem(&probed_blocks, &key)) bpf_map_delete_elem(&probed_blocks, &key);
}

static __always_inline void SampleBlock(struct ProbedProcess* process, struct task_struct* task,
                                        __u64 key, __u64 size, __u64 interval) {
  const __u64 now = bpf_ktime_get_ns();
  struct Scratch* scratch =
      BeginSample(kContextTask, kSampleProbedBlock, task, ProcessId(task), now);
  if (!scratch) return;
  struct SampleRecord* sample = &scratch->record.sample;
  // The low byte is zero, so that the sample is one of those that are kept.
  const __u64 id = MixWord(now, (__u64)bpf_get_prandom_u32() << 32 ^ key) << 8;
  sample->weight = size;
  sample->details[0] = id;
  sample->details[1] = interval;
  sample->details[2] = process->kept;
  if (FinishSample(sample->scratch)) bpf_map_update_elem(&probed_blocks, &key, &id, BPF_ANY);
  __sync_fetch_and_add(&process->samples, 1);
  __sync_fetch_and_add(&process->sample_nanos, bpf_ktime_get_ns() - now);
}

SEC("uprobe")
int on_allocator(struct SavedRegisters* registers) {
#ifdef UNWIND_ARM64
  const __u64 first = registers->x[0], second = registers->x[1], third = registers->x[2];
  const __u64 stack_pointer = registers->x[31];
  __u64 block = first;
#else
  const __u64 first = registers->di, second = registers->si, third = registers->dx;
  const __u64 stack_pointer = registers->sp;
  __u64 block = registers->ax;
#endif
  const __u64 cookie = bpf_get_attach_cookie(registers);
  const __u64 slot = cookie >> 32;
  const __u16 role = cookie >> 16;
  struct ProbedProcess* process = Element(&probed, slot);
  if (!process) return 0;
  __sync_fetch_and_add(&process->hits[cookie % kMaxProbedSites], 1);
  if (role == kRoleFree || role == kRoleResize) ForgetBlock(slot << kSlotShift ^ first);
  if (role == kRoleFree) return 0;

  struct task_struct* task = CurrentTask();
  struct PendingAllocation* pending =
      bpf_task_storage_get(&pending_allocations, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!pending) return 0;
  if (role != kRoleReturn) {
    pending->stack_pointer = stack_pointer;
    pending->into = role == kRoleAllocateInto ? first : 0;
    pending->size = role == kRoleAllocate        ? first
                    : role == kRoleAllocateArray ? first * second
                    : role == kRoleAllocateInto  ? third
                                                 : second;
    return 0;
  }

  if (pending->stack_pointer != stack_pointer) return 0;
  pending->stack_pointer = 0;
  if (pending->into != 0) {
    if ((__u32)block != 0) return 0;
    bpf_probe_read_user(&block, sizeof block, (const void*)pending->into);
  }
  if (block == 0) return 0;
  const __u64 key = slot << kSlotShift ^ block;
  ForgetBlock(key);  // If it is there, it was freed where we were not looking.
  const __u64 interval = process->interval;
  if (interval != 0 && DrawAllocation(pending->size, interval)) {
    SampleBlock(process, task, key, pending->size, interval);
  }
  return 0;
}

// Part of the kernel's stable interface.
struct WatchpointContext {
  struct PerfEventContext event;
  __u64 address;
};

// Just after a write to a watched word: sends the writer's stack and what it wrote.
SEC("perf_event")
int on_watched_write(struct WatchpointContext* context) {
  struct WatchedWord* word = Element(&watched_words, bpf_get_attach_cookie(context));
  const __u64 address = context->address;
  if (!word || word->address != address || ++word->hits > word->max_hits) return 0;
  struct task_struct* task = CurrentTask();
  struct Scratch* scratch = BeginSample(kContextInterrupt, kSampleWatchedWrite, task,
                                        ProcessId(task), bpf_ktime_get_ns());
  if (!scratch) return 0;
  struct SampleRecord* sample = &scratch->record.sample;
  sample->details[0] = address;
  sample->details[2] = word->hits;
  bpf_probe_read_user(&sample->details[1], sizeof(__u64), (const void*)address);
  FinishSample(sample->scratch);
  return 0;
}
