#pragma once

// Bytes that reach storage, in the task that causes them: a read or a direct write when it is
// queued, a buffered write when it makes a clean page dirty. The task's own I/O accounting says
// which requests are its doing, so writeback and stacked devices are not counted again.

#include "capture/sampling/bpf/programs/sample.h"
#include "capture/sampling/bpf/programs/size_sampling.h"

struct DiskState {
  __u64 accounted[2];  // The kernel's count for the task, as far as we have seen: read, written.
  __u32 until_sample[2];
  __u32 started;
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct DiskState);
} disk_states SEC(".maps");

static __always_inline struct DiskState* DiskStateOf(struct task_struct* task) {
  if (task->flags & kKernelThread || CurrentTarget(task) == 0) return 0;
  return bpf_task_storage_get(&disk_states, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

static __always_inline void SampleDisk(void* context, struct task_struct* task,
                                       struct DiskState* state, int written, __u64 bytes) {
  const __u32 stream = written ? kStreamDiskWrite : kStreamDiskRead;
  const __u64 weight = SampleBySize(&state->until_sample[written ? 1 : 0], bytes, stream);
  if (weight == 0) return;
  struct Scratch* scratch =
      BeginSample(kContextTask, kSampleDisk, task, ProcessId(task), bpf_ktime_get_ns());
  if (!scratch) return;
  scratch->record.sample.weight = weight;
  scratch->record.sample.details[0] = bytes;
  scratch->record.sample.details[1] = stream;
  AddKernelStack(scratch, context);
  FinishSample(scratch->record.sample.scratch);
}

static __always_inline __u64 NewlyAccounted(__u64* seen, __u64 total, __u64 limit) {
  const __s64 added = (__s64)(total - *seen);
  *seen = total;
  return added <= 0 ? 0 : (__u64)added < limit ? (__u64)added : limit;
}

SEC("tp_btf/block_bio_queue")
int on_block_request(__u64* arguments) {
  enum { kOperationMask = 0xff, kOperationRead = 0, kOperationWrite = 1 };
  const struct bio* request = (const struct bio*)arguments[0];
  const __u32 operation = request->bi_opf & kOperationMask;
  const __u64 size = request->bi_iter.bi_size;
  struct task_struct* task = CurrentTask();
  struct DiskState* state = operation <= kOperationWrite && size != 0 ? DiskStateOf(task) : 0;
  if (!state) return 0;
  if (operation == kOperationRead) {
    SampleDisk(arguments, task, state, 0,
               NewlyAccounted(&state->accounted[0], task->ioac.read_bytes, size));
    return 0;
  }
  const __u64 written = NewlyAccounted(&state->accounted[1], task->ioac.write_bytes, size);
  // Before we have seen the task write, only the request's flags tell that it is direct.
  const int direct = request->bi_opf >> bpf_core_enum_value(enum req_flag_bits, __REQ_IDLE) & 1;
  if (state->started || direct) SampleDisk(arguments, task, state, 1, written);
  state->started = 1;
  return 0;
}

static __always_inline __u64 PagesIn(const struct folio* folio) {
  __u64 flags = 0;  // The first word, whose type varies.
  bpf_probe_read_kernel(&flags, sizeof flags, folio);
  if (!(flags >> bpf_core_enum_value(enum pageflags, PG_head) & 1)) return 1;
  if (bpf_core_field_exists(folio->_folio_order)) return 1UL << BPF_CORE_READ(folio, _folio_order);
  return 1UL << (BPF_CORE_READ(folio, _flags_1) & 0x1f);
}

SEC("tp_btf/writeback_dirty_folio")
int on_dirty_page(__u64* arguments) {
  struct task_struct* task = CurrentTask();
  struct DiskState* state = DiskStateOf(task);
  if (!state) return 0;
  const __u64 bytes = PagesIn((const struct folio*)arguments[0]) * settings.page_size;
  state->accounted[1] = task->ioac.write_bytes + bytes;  // The kernel adds them just after this.
  state->started = 1;
  SampleDisk(arguments, task, state, 1, bytes);
  return 0;
}
