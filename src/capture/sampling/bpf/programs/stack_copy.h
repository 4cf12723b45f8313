#pragma once

// When the walk meets code whose table is not loaded, the rest of the stack goes to user space.

#include "capture/sampling/bpf/programs/walk.h"

enum {
  kRedZone = 128,  // An epilogue's rules still refer to slots that it has popped.
  kMaxTriedPages = 2 * kMaxCopiedPages,
  kPagesWhenCrowded = 16,
  kLargestThreadStack = 16 << 20,
};

#ifdef BASIC_BPF
// Without bpf_find_vma, no further than perf itself would read.
static __always_inline __u64 MappingEnd(struct task_struct* task, __u64 address) {
  (void)task;
  return address + (64 << 10);
}
#else
static long StoreMappingEnd(struct task_struct* task, struct vm_area_struct* mapping, __u64* end) {
  (void)task;
  *end = mapping->vm_end;
  return 0;
}

static __always_inline __u64 MappingEnd(struct task_struct* task, __u64 address) {
  __u64 end = address + kMaxCopiedPages * kStackPageSize;
  bpf_find_vma(task, address, StoreMappingEnd, &end, 0);
  return end;
}
#endif

// Goroutines' stacks lie in the middle of a huge mapping. Zero if `state` is not on one.
static __always_inline __u64 GoroutineStackTop(const struct UnwindState* state) {
  // In other programs the register could point anywhere, even at a device, where a read has
  // effects. Go also keeps it in thread-local storage, or on arm64 has no such storage.
  const __u64 goroutine = state->registers[kRegisterGoroutine];
  __u64 stored = goroutine;
  if (state->thread_pointer != 0) {
    bpf_probe_read_user(&stored, sizeof stored, (const void*)(state->thread_pointer - 8));
  }
  __u64 bounds[2] = {};
  if (goroutine == 0 || stored != goroutine) return 0;
  bpf_probe_read_user(bounds, sizeof bounds, (const void*)goroutine);
  const __u64 size = bounds[1] - bounds[0];
  return state->sp - bounds[0] < size && (size & (size - 1)) == 0 ? bounds[1] : 0;
}

// An address at or above the top of the stack that `state` is on, as low as can be told.
static __always_inline __u64 StackTop(struct task_struct* task, const struct UnwindState* state) {
  const struct mm_struct* memory = KERNEL_FIELD(task, mm);
  const __u64 main_top = KERNEL_FIELD(memory, start_stack);
  if (main_top - state->sp < kLargestThreadStack) return main_top + 8;

  const __u64 goroutine_top = GoroutineStackTop(state);
  if (goroutine_top != 0) return goroutine_top;

  // A thread's control block lies just above its stack.
  if (state->thread_pointer - state->sp < kMaxCopiedPages * kStackPageSize) {
    return state->thread_pointer;
  }
  return MappingEnd(task, state->sp);
}

LOOP_BODY(CopyPage, Scratch, scratch) {
  if (scratch->copy_next >= scratch->copy_end || scratch->pages_left == 0) return 1;
  struct PageRecord* page = bpf_ringbuf_reserve(&ring, sizeof *page, 0);
  if (!page) return 1;
  page->record = kRecordPage;
  page->scratch = scratch->record.sample.scratch;
  page->time = scratch->record.sample.time;
  page->address = scratch->copy_next;
  scratch->copy_next += kStackPageSize;
  // Large frames leave pages untouched, which cannot be read and are not needed.
  if (bpf_probe_read_user(page->bytes, kStackPageSize, (const void*)page->address) != 0) {
    bpf_ringbuf_discard(page, BPF_RB_NO_WAKEUP);
    return 0;
  }
  bpf_ringbuf_submit(page, BPF_RB_NO_WAKEUP);
  --scratch->pages_left;
  return 0;
}

static __always_inline void CopyRestOfStack(struct Scratch* scratch, struct task_struct* task) {
  const struct UnwindState* state = &scratch->record.state;
  // A cut stack is better than the lost samples that a full ring would cause.
  const __u64 waiting = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
  scratch->pages_left = waiting < settings.ring_bytes / 8 * 5   ? kMaxCopiedPages
                        : waiting < settings.ring_bytes / 8 * 7 ? kPagesWhenCrowded
                                                                : 0;
  scratch->copy_end = StackTop(task, state);
  scratch->copy_next = (state->sp - kRedZone) / kStackPageSize * kStackPageSize;
  REPEAT(CopyPage, scratch, kMaxTriedPages);
  if (scratch->copy_next < scratch->copy_end) scratch->record.end = kEndCopiedPartly;
}
