#pragma once

// Copies the pprof labels of the goroutine that a thread is working for. The output is strings: a
// key, its value, and so on. Each is its length and then its bytes, or with kGoTextElsewhere in the
// length, its address.

#include "runtimes/reader.h"

enum {
  kMaxGoLabels = 16,
  kLongestGoText = 128,
  kGoTextElsewhere = 1 << 16,
  kGoThreadOfGoroutine = 48,  // g.m
  kGoBucketCells = 8,
  kGoMinFullHash = 5,  // Lower ones mark cells that are empty or have moved.
  kGoMaxBucketBits = 3,
  kGoMaxCells = 256,
};

struct GoLayout {
  __u64 goroutine_slot;  // Its offset from the thread pointer. Zero if the goroutine has none.
  __u64 code_start;      // Without a slot: the code in which a register holds the goroutine.
  __u64 code_size;
  __u64 current_goroutine;  // The offset of m.curg.
  __u64 labels;             // The offset of g.labels.
  __u64 labels_are_map;     // Else a slice.
};

struct GoString {
  __u64 address;
  __u64 size;
};

struct GoSlice {
  __u64 address;
  __u64 size;
  __u64 capacity;
};

// The runtime's hmap and bmap, up to Go 1.23.
struct GoMap {
  __u64 count;
  __u8 flags;
  __u8 bucket_bits;
  __u8 unused[6];
  __u64 buckets;
  __u64 old_buckets;  // Half as many, while the map grows. Each label is in one or the other.
};

struct GoBucket {
  __u8 hashes[kGoBucketCells];
  struct GoString keys[kGoBucketCells];
  struct GoString values[kGoBucketCells];
  __u64 overflow;
};

struct GoMemory {
  __u64 labels_left;
  __u64 buckets_read;
  struct GoSlice slice;
  struct GoMap map;
  struct GoBucket bucket;
};

READER_INLINE void EmitGoText(struct ReaderContext* context, struct GoString text) {
  __u64 position = context->count;
  __u64 size = text.size;
  __asm__ volatile("" : "+r"(position), "+r"(size));
  if (position > kMaxOutputWords - kLongestGoText / 8 - 2) return;
  if (size > kLongestGoText) size = kLongestGoText;
  __asm__ volatile("" : "+r"(size));
  __u64* word = &context->output[position];
  word[0] = size;
  word[1 + size / 8] = 0;
  context->count = position + 1 + (size + 7) / 8;
  if (size == 0 || ReadProcess(context, word + 1, size, text.address)) return;
  // A constant that the program has never looked at is not paged in.
  word[0] = size | kGoTextElsewhere;
  word[1] = text.address;
  context->count = position + 2;
}

// True if that was the last.
READER_INLINE int EmitGoLabel(struct ReaderContext* context, struct GoString key,
                              struct GoString value) {
  EmitGoText(context, key);
  EmitGoText(context, value);
  return --((struct GoMemory*)context->memory)->labels_left == 0;
}

LOOP_BODY(EmitGoSliceElement, ReaderContext, context) {
  const struct GoMemory* memory = (const struct GoMemory*)context->memory;
  struct GoString pair[2];
  return !ReadProcess(context, pair, sizeof pair, memory->slice.address + index * sizeof pair) ||
         EmitGoLabel(context, pair[0], pair[1]);
}

// Zero after the last.
READER_INLINE __u64 NextGoBucket(struct GoMemory* memory) {
  if (memory->bucket.overflow != 0) return memory->bucket.overflow;
  const __u64 count = 1UL << memory->map.bucket_bits % (kGoMaxBucketBits + 1);
  const __u64 index = memory->buckets_read++;
  if (index < count) return memory->map.buckets + index * sizeof memory->bucket;
  if (memory->map.old_buckets == 0 || index - count >= count / 2) return 0;
  return memory->map.old_buckets + (index - count) * sizeof memory->bucket;
}

LOOP_BODY(EmitGoMapCell, ReaderContext, context) {
  struct GoMemory* memory = (struct GoMemory*)context->memory;
  const __u64 cell = index % kGoBucketCells;
  if (cell == 0) {
    const __u64 next = NextGoBucket(memory);
    if (next == 0 || !ReadProcess(context, &memory->bucket, sizeof memory->bucket, next)) {
      return 1;
    }
  }
  return memory->bucket.hashes[cell] >= kGoMinFullHash &&
         EmitGoLabel(context, memory->bucket.keys[cell], memory->bucket.values[cell]);
}

// C code and the vdso use Go's register for other things, so thread-local storage is asked wherever
// Go keeps it there. The answer may be the thread's system or signal goroutine.
READER_INLINE __u64 RunningGoroutine(struct ReaderContext* context, const struct GoLayout* layout) {
  const struct UnwindState* thread = &context->thread;
  if (layout->goroutine_slot == 0) {
    return thread->pc - layout->code_start < layout->code_size
               ? thread->registers[kRegisterGoroutine]
               : 0;
  }
  if (thread->thread_pointer == 0) return 0;
  return ReadWord(context, thread->thread_pointer + layout->goroutine_slot);
}

// As for Go's own profiler, the labels are those of g.m.curg. Once set, they never change.
READER_INLINE __u64 FindGoLabels(struct ReaderContext* context, const struct GoLayout* layout) {
  const __u64 running = RunningGoroutine(context, layout);
  const __u64 thread = running == 0 ? 0 : ReadWord(context, running + kGoThreadOfGoroutine);
  const __u64 current = thread == 0 ? 0 : ReadWord(context, thread + layout->current_goroutine);
  if (current == 0) return 0;
  if (current != running && ReadWord(context, current + kGoThreadOfGoroutine) != thread) return 0;
  return ReadWord(context, current + layout->labels);
}

READER_INLINE int EmitGoLabels(struct ReaderContext* context, const struct GoLayout* layout,
                               __u64 labels) {
  struct GoMemory* memory = (struct GoMemory*)context->memory;
  if (labels == 0) return 0;
  if (!layout->labels_are_map) {
    if (!ReadProcess(context, &memory->slice, sizeof memory->slice, labels)) return 0;
    const __u64 size = memory->slice.size;
    if (size == 0 || size > memory->slice.capacity) return 0;
    memory->labels_left = size;
    REPEAT(EmitGoSliceElement, context, kMaxGoLabels);
    return 0;
  }
  const __u64 map = ReadWord(context, labels);
  if (map == 0 || !ReadProcess(context, &memory->map, sizeof memory->map, map)) return 0;
  if (memory->map.count == 0 || memory->map.bucket_bits > kGoMaxBucketBits) return 0;
  memory->labels_left = memory->map.count < kMaxGoLabels ? memory->map.count : +kMaxGoLabels;
  memory->buckets_read = 0;
  memory->bucket.overflow = 0;
  REPEAT(EmitGoMapCell, context, kGoMaxCells);
  return 0;
}

READER_ENTRY int ReadGoLabels(struct ReaderContext* context) {
  if (!context) return 0;
  const struct GoLayout* layout = (const struct GoLayout*)context->layout;
  return EmitGoLabels(context, layout, FindGoLabels(context, layout));
}
