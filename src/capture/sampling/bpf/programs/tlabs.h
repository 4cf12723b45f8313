#pragma once

// Samples a JVM's allocations where they do not fit into their thread's TLAB
// (runtimes/tlab_hooks.h).
//
// An object misses in proportion to its size, so each miss is a fair sample of the bytes that went
// into the TLAB unseen. The JVM keeps a TLAB that still has much room, and puts the object outside.
// Crediting the TLAB to whatever ends it at last would favour small objects. So the first object
// that misses gets it, and the later ones only the room that they alone could have missed.

#include "capture/sampling/bpf/programs/sample.h"
#include "capture/sampling/bpf/programs/tlab_shared.h"

SHARED_ARRAY(tlab_slots, struct TlabSlot, kMaxWatchedJvms);

struct TlabState {
  __u64 window;    // In which the thread's last new TLAB was seen.
  __u64 credited;  // Of the bytes that the JVM counts for the thread.
  __u64 room;      // Of the current TLAB, what no miss has been credited with.
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct TlabState);
} tlab_states SEC(".maps");

enum {
  kTrapNanos = 1500,  // What the breakpoint costs before we run, so that our overhead includes it.
  kMaxDoublings = 16,
};

static __always_inline __u64 WeighOutside(struct TlabState* state, __u64 window, __u64 size) {
  __u64 weight = size;
  if (state->window == window && state->room > size) {
    weight = state->room;
    state->room = size;
  }
  state->credited += weight;
  return weight;
}

// By the JVM's own count, since a collection or a thread's end leaves a TLAB partly unused.
static __always_inline __u64 WeighNew(struct TlabState* state, __u64 window, __u64 allocated,
                                      __u64 size, __u64 tlab_size) {
  __u64 weight = allocated + size > state->credited ? allocated + size - state->credited : 0;
  state->credited += weight;
  // Earlier TLABs went unwatched. The last was probably like this one.
  if (state->window != window && weight > tlab_size) weight = tlab_size;
  state->window = window;
  state->room = tlab_size - size;
  return weight;
}

static __always_inline int OnTlabMiss(struct SavedRegisters* registers, __u64 klass, __u64 size,
                                      __u64 tlab_size, __u64 thread) {
  struct TlabSlot* slot = Element(&tlab_slots, bpf_get_attach_cookie(registers));
  struct Counters* counts = Element(&counters, ScratchIndex(kContextTask));
  if (!slot || !counts) return 0;
  counts->nanos += kTrapNanos;
  const __u64 now = bpf_ktime_get_ns();
  if (now >= slot->until) {
    __sync_fetch_and_add(&slot->strays, 1);
    return 0;
  }
  const __u64 window = slot->window;
  struct task_struct* task = CurrentTask();
  struct TlabState* state =
      bpf_task_storage_get(&tlab_states, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!state) return 0;

  __u64 allocated = 0;
  if (tlab_size != 0) {
    bpf_probe_read_user(&allocated, sizeof allocated,
                        (const void*)(thread + slot->allocated_bytes_offset));
  }
  const __u64 weight = tlab_size != 0 ? WeighNew(state, window, allocated, size, tlab_size)
                                      : WeighOutside(state, window, size);
  __sync_fetch_and_add(&slot->hits, 1);
  __sync_fetch_and_add(&slot->bytes, weight);

  const __u64 earlier = slot->samples;
  const __u64 doublings = earlier / slot->quota;
  const __u64 threshold = slot->threshold
                          << (doublings < kMaxDoublings ? doublings : kMaxDoublings);
  const __u64 draw = (__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32();
  if (draw % threshold >= weight) return 0;
  const __u32 pid = CurrentTarget(task);
  if (pid == 0) return 0;
  __sync_fetch_and_add(&slot->samples, 1);
  struct Scratch* scratch = BeginSample(kContextTask, kSampleTlab, task, pid, now);
  if (!scratch) return 0;
  struct SampleRecord* sample = &scratch->record.sample;
  sample->weight = weight;
  *(struct TlabDetails*)sample->details =
      (struct TlabDetails){klass, size, threshold, slot->duty, earlier};
  FinishSample(sample->scratch);
  return 0;
}

SEC("uprobe")
int on_new_tlab(struct SavedRegisters* registers) {
#ifdef UNWIND_ARM64
  return OnTlabMiss(registers, registers->x[0], registers->x[3], registers->x[2], registers->x[4]);
#else
  return OnTlabMiss(registers, registers->di, registers->cx, registers->dx, registers->r8);
#endif
}

SEC("uprobe")
int on_outside_tlab(struct SavedRegisters* registers) {
#ifdef UNWIND_ARM64
  return OnTlabMiss(registers, registers->x[0], registers->x[2], 0, 0);
#else
  return OnTlabMiss(registers, registers->di, registers->dx, 0, 0);
#endif
}
