#pragma once

// Copies the pprof labels of the goroutine that a thread is working for. The notes are texts: a
// key, its value, and so on. Each is its length and then its bytes, or with kGoTextElsewhere in the
// length, its address.

#include "capture/runtimes/notes.h"

enum {
  kMostGoLabels = 16,
  kLongestGoText = 128,
  kGoTextElsewhere = 1 << 16,
  kGoThreadOfGoroutine = 48,  // g.m
  kGoBucketCells = 8,
  kGoLeastFullHash = 5,  // Lower ones mark cells that are empty or have moved.
  kGoMostBucketBits = 3,
  kGoMostCells = 256,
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

NOTES_INLINE void NoteGoText(struct NoteTaker* taker, struct GoString text) {
  __u64 position = taker->count;
  __u64 size = text.size;
  __asm__ volatile("" : "+r"(position), "+r"(size));
  if (position > kMostNotes - kLongestGoText / 8 - 2) return;
  if (size > kLongestGoText) size = kLongestGoText;
  __asm__ volatile("" : "+r"(size));
  __u64* note = &taker->notes[position];
  note[0] = size;
  note[1 + size / 8] = 0;
  taker->count = position + 1 + (size + 7) / 8;
  if (size == 0 || ReadProcess(taker, note + 1, size, text.address)) return;
  // A constant that the program has never looked at is not paged in.
  note[0] = size | kGoTextElsewhere;
  note[1] = text.address;
  taker->count = position + 2;
}

// True if that was the last.
NOTES_INLINE int NoteGoLabel(struct NoteTaker* taker, struct GoString key, struct GoString value) {
  NoteGoText(taker, key);
  NoteGoText(taker, value);
  return --((struct GoMemory*)taker->memory)->labels_left == 0;
}

static long NoteGoSliceElement(__u32 index, struct NoteLoop* loop) {
  const struct GoMemory* memory = (const struct GoMemory*)loop->taker->memory;
  struct GoString pair[2];
  return !ReadProcess(loop->taker, pair, sizeof pair,
                      memory->slice.address + index * sizeof pair) ||
         NoteGoLabel(loop->taker, pair[0], pair[1]);
}

// Zero after the last.
NOTES_INLINE __u64 NextGoBucket(struct GoMemory* memory) {
  if (memory->bucket.overflow != 0) return memory->bucket.overflow;
  const __u64 count = 1UL << memory->map.bucket_bits % (kGoMostBucketBits + 1);
  const __u64 index = memory->buckets_read++;
  if (index < count) return memory->map.buckets + index * sizeof memory->bucket;
  if (memory->map.old_buckets == 0 || index - count >= count / 2) return 0;
  return memory->map.old_buckets + (index - count) * sizeof memory->bucket;
}

static long NoteGoMapCell(__u32 index, struct NoteLoop* loop) {
  struct GoMemory* memory = (struct GoMemory*)loop->taker->memory;
  const __u64 cell = index % kGoBucketCells;
  if (cell == 0) {
    const __u64 next = NextGoBucket(memory);
    if (next == 0 || !ReadProcess(loop->taker, &memory->bucket, sizeof memory->bucket, next)) {
      return 1;
    }
  }
  return memory->bucket.hashes[cell] >= kGoLeastFullHash &&
         NoteGoLabel(loop->taker, memory->bucket.keys[cell], memory->bucket.values[cell]);
}

// C code and the vdso use Go's register for other things, so thread-local storage is asked wherever
// Go keeps it there. The answer may be the thread's system or signal goroutine.
NOTES_INLINE __u64 RunningGoroutine(struct NoteTaker* taker, const struct GoLayout* layout) {
  const struct UnwindState* thread = &taker->thread;
  if (layout->goroutine_slot == 0) {
    return thread->pc - layout->code_start < layout->code_size
               ? thread->registers[kRegisterGoroutine]
               : 0;
  }
  if (thread->thread_pointer == 0) return 0;
  return ReadWord(taker, thread->thread_pointer + layout->goroutine_slot);
}

// As for Go's own profiler, the labels are those of g.m.curg. Once set, they never change.
NOTES_INLINE __u64 FindGoLabels(struct NoteTaker* taker, const struct GoLayout* layout) {
  const __u64 running = RunningGoroutine(taker, layout);
  const __u64 thread = running == 0 ? 0 : ReadWord(taker, running + kGoThreadOfGoroutine);
  const __u64 current = thread == 0 ? 0 : ReadWord(taker, thread + layout->current_goroutine);
  if (current == 0) return 0;
  if (current != running && ReadWord(taker, current + kGoThreadOfGoroutine) != thread) return 0;
  return ReadWord(taker, current + layout->labels);
}

NOTE_READER int ReadGoLabels(struct NoteTaker* taker) {
  if (!taker) return 0;
  const struct GoLayout* layout = (const struct GoLayout*)taker->layout;
  struct GoMemory* memory = (struct GoMemory*)taker->memory;
  const __u64 labels = FindGoLabels(taker, layout);
  if (labels == 0) return 0;
  if (!layout->labels_are_map) {
    if (!ReadProcess(taker, &memory->slice, sizeof memory->slice, labels)) return 0;
    const __u64 size = memory->slice.size;
    if (size == 0 || size > memory->slice.capacity) return 0;
    memory->labels_left = size;
    REPEAT_STEP(taker, kMostGoLabels, NoteGoSliceElement);
    return 0;
  }
  const __u64 map = ReadWord(taker, labels);
  if (map == 0 || !ReadProcess(taker, &memory->map, sizeof memory->map, map)) return 0;
  if (memory->map.count == 0 || memory->map.bucket_bits > kGoMostBucketBits) return 0;
  memory->labels_left = memory->map.count < kMostGoLabels ? memory->map.count : +kMostGoLabels;
  memory->buckets_read = 0;
  memory->bucket.overflow = 0;
  REPEAT_STEP(taker, kGoMostCells, NoteGoMapCell);
  return 0;
}
