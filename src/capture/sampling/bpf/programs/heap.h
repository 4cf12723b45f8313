#pragma once

// Samples at the marker of libpilotlight-heap.so, whose arguments describe an allocation.

#include "capture/sampling/bpf/programs/sample.h"

// Of every 256 allocations, how many are kept. Their ids decide which.
SHARED_ARRAY(heap_kept, __u64, 1);

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u64);
} last_allocation SEC(".maps");

SEC("uprobe")
int on_allocation(struct SavedRegisters* registers) {
#ifdef UNWIND_ARM64
  const __u64 id = registers->x[0], size = registers->x[1];
  const __u64 interval = registers->x[2], halvings = registers->x[3];
#else
  const __u64 id = registers->di, size = registers->si;
  const __u64 interval = registers->dx, halvings = registers->cx;
#endif
  const __u64* kept = Element(&heap_kept, 0);
  __u64* last = Element(&last_allocation, 0);
  if (!kept || !last || id % 256 >= *kept) return 0;
  // Containers of one image share the library's file, so the probe of each runs for all of them.
  if (*last == id) return 0;
  *last = id;

  struct task_struct* task = CurrentTask();
  const __u32 pid = CurrentTarget(task);
  if (pid == 0) return 0;
  struct Scratch* scratch =
      BeginSample(kContextTask, kSampleAllocation, task, pid, bpf_ktime_get_ns());
  if (!scratch) return 0;
  struct SampleRecord* sample = &scratch->record.sample;
  sample->weight = size;
  sample->details[0] = id;
  sample->details[1] = halvings << 32 | (__u32)interval;
  sample->details[2] = *kept;
  FinishSample(sample->scratch);
  return 0;
}
