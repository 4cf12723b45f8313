#pragma once

// Taking one sample of the running task: BeginSample, fill in what is particular, FinishSample.

#include "capture/sampling/bpf/programs/runtimes.h"
#include "capture/sampling/bpf/programs/stack_copy.h"
#include "capture/sampling/bpf/programs/target.h"
#include "capture/sampling/bpf/programs/walk.h"

static __always_inline void CountLost(__u32 scratch_index, __u8 kind) {
  struct Counters* counts = Element(&counters, scratch_index);
  if (counts && kind < sizeof counts->lost / sizeof *counts->lost) ++counts->lost[kind];
}

// User space polls the ring. Waking it costs an interrupt, so that is kept for when space runs low.
static __always_inline int Send(void* record, __u64 size) {
  const int crowded = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > settings.ring_bytes / 8;
  return bpf_ringbuf_output(&ring, record, size,
                            crowded ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) == 0;
}

static __always_inline void DescribeTask(struct SampleRecord* sample, struct task_struct* task,
                                         __u32 pid) {
  sample->pid = pid;
  sample->tid = ThreadId(task);
  sample->process_key = ProcessKey(task);
#ifdef BASIC_BPF
  bpf_core_read(sample->thread_name, sizeof sample->thread_name, &task->comm);
#else
  __builtin_memcpy(sample->thread_name, task->comm, sizeof sample->thread_name);
#endif
}

static __always_inline int AnySampleUnderWay(void) {
  const struct Scratch* interrupt = Element(&scratches, ScratchIndex(kContextInterrupt));
  const struct Scratch* task = Element(&scratches, ScratchIndex(kContextTask));
  return !interrupt || !task || interrupt->busy || task->busy;
}

// Null if a program that this one interrupted is using the scratch memory; the loss is counted.
static __always_inline struct Scratch* BeginSample(enum ProgramContext context,
                                                   enum SampleKind kind, struct task_struct* task,
                                                   __u32 pid, __u64 now) {
  const __u32 index = ScratchIndex(context);
  struct Scratch* scratch = Element(&scratches, index);
  const struct Tuning* tuned = Element(&tuning, 0);
  if (!scratch || !tuned) return 0;
  if (scratch->busy) {
    CountLost(index, kind);
    return 0;
  }
  scratch->busy = 1;
  scratch->slot = scratch->reader.slot = index;
  struct SampleRecord* sample = &scratch->record.sample;
  DescribeTask(sample, task, pid);
  sample->kind = kind;
  sample->scratch = index;
  sample->generation = 0;
  sample->time = now;
  sample->stack_hash = sample->process_key ^ tuned->hash_seed;
  scratch->record.kernel_frames = 0;
  scratch->record.kernel_link_register = 0;
  scratch->record.user_frames = 0;
  scratch->record.readers = 0;
  return scratch;
}

VERIFIED_ONCE int HashKernelFrames(struct StackRecord* record) {
  if (!record) return 0;
  __u64 hash = record->sample.stack_hash;
#pragma nounroll
  for (__u32 index = 0; index < kMaxKernelFrames && index < record->kernel_frames; ++index) {
    hash = MixWord(hash, record->frames[index]);
  }
  record->sample.stack_hash = hash;
  return 0;
}

static __always_inline void AddKernelStack(struct Scratch* scratch, void* program_context) {
  const long size =
      bpf_get_stack(program_context, scratch->record.frames, kMaxKernelFrames * sizeof(__u64), 0);
  if (size <= 0) return;
  scratch->record.kernel_frames = (__u64)size / sizeof(__u64);
  HashKernelFrames(&scratch->record);
}

// For a kernel stack that starts at `registers`.
static __always_inline void AddLinkRegister(struct Scratch* scratch,
                                            const struct SavedRegisters* registers) {
#ifdef UNWIND_ARM64
  struct StackRecord* record = &scratch->record;
  record->kernel_link_register = registers->x[30];
  // Without the signature in its top bits, which differs from task to task.
  record->sample.stack_hash = MixWord(record->sample.stack_hash, registers->x[30] << 16);
#else
  (void)scratch;
  (void)registers;
#endif
}

// A stack that user space has seen travels as its hash alone.
static __always_inline int SendSample(struct StackRecord* record) {
  struct SampleRecord* sample = &record->sample;
  sample->stack_hash = MixWord(sample->stack_hash, (__u64)sample->generation << 8 | record->end);
  __u64* sent = Element(&sent_stacks, sample->stack_hash % kSentStackSlots);
  const int finished = record->end < kEndCopied;
  if (sent && finished && *sent == sample->stack_hash) {
    sample->record = kRecordSample;
    return Send(sample, sizeof *sample);
  }
  __u64 frames = record->kernel_frames + record->user_frames;
  if (record->readers != 0) frames += record->output_ends[kReaderCount - 1];
  barrier_var(frames);
  if (frames > kMaxFrames + kMaxOutputWords) return 0;
  sample->record = kRecordNewStack;
  if (!Send(record, __builtin_offsetof(struct StackRecord, frames) + frames * sizeof(__u64))) {
    return 0;
  }
  if (sent && finished) *sent = sample->stack_hash;
  return 1;
}

// Adds the user stack, sends the sample and frees the scratch memory. Zero if it was lost.
__noinline int FinishSample(__u32 scratch_index) {
  struct Scratch* scratch = Element(&scratches, scratch_index);
  struct Counters* counts = Element(&counters, scratch_index);
  if (!scratch || !counts) return 0;
  struct task_struct* task = CurrentTask();
  WalkUserStack(scratch, task);
  if (scratch->record.end == kEndCopied) CopyRestOfStack(scratch, task);
  if (AnyRuntimes()) RunReaders(scratch_index);
  const int sent = SendSample(&scratch->record);
  if (!sent) CountLost(scratch_index, scratch->record.sample.kind);
  counts->nanos += bpf_ktime_get_ns() - scratch->record.sample.time;
  scratch->busy = 0;
  return sent;
}
