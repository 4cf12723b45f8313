#pragma once

// What a runtime keeps off the native stack, such as an interpreter's frames, changes the moment
// the thread runs on. So a reader copies it into the sample as "notes": words that mean something
// only to that runtime's module. Readers are plain C, compiled for BPF and for user space.

#include <linux/types.h>

#ifdef __bpf__
#include <bpf/bpf_helpers.h>
#endif

#include "unwind/state.h"

#define NOTES_INLINE static inline __attribute__((always_inline))

enum NoteReader { kReaderLabels, kReaderGo, kReaderPython, kReaderV8, kReaderCount };

enum { kMostNotes = 2048, kLayoutWords = 32, kReaderMemoryWords = 64 };

// Where things are in one process. Each reader casts its words to a struct of its own.
struct RuntimeLayouts {
  __u32 readers;          // A bit for each NoteReader that is to run.
  __u32 locks_look_idle;  // Its runtime's locks sleep as condition variables do.
  __u64 words[kReaderCount][kLayoutWords];
};

// A frame in code without an unwind table, which is where a JIT's frames are.
struct BareFrame {
  __u64 address;  // As FrameAddress gives it.
  __u64 sp;
  __u64 fp;
  __u64 origin;  // A FrameOrigin.
};

NOTES_INLINE struct BareFrame BareFrameAt(const struct UnwindState* state) {
  const struct BareFrame frame = {FrameAddress(state), state->sp, state->fp, state->origin};
  return frame;
}

struct NoteTaker {
  struct UnwindState thread;  // Its registers when it left user code.
  // In the kernel: the walk's innermost bare frame, else where it was left to user space, else
  // zero.
  struct BareFrame first_bare;
  __u64 layout[kLayoutWords];
  __u64 memory[kReaderMemoryWords];  // The reader's own, since a BPF program's stack is tiny.
  __u32 count;
  __u32 unused;
  __u64 notes[kMostNotes];
#ifndef __bpf__
  const void* source;  // For ReadProcess.
#endif
};

// Zero if there is no room.
NOTES_INLINE int AddNote(struct NoteTaker* taker, __u64 word) {
  __u64 position = taker->count;
  __asm__ volatile("" : "+r"(position));  // So that the verifier sees the bound.
  if (position >= kMostNotes) return 0;
  taker->notes[position] = word;
  taker->count = position + 1;
  return 1;
}

struct NoteLoop {
  struct NoteTaker* taker;
};

#ifdef __bpf__

// Zero if any of it cannot be read.
NOTES_INLINE int ReadProcess(struct NoteTaker* taker, void* to, __u32 size, __u64 address) {
  (void)taker;
  return bpf_probe_read_user(to, size, (const void*)address) == 0;
}

// Calls `long step(__u32 index, struct NoteLoop*)` until it returns 1, at most `most` times.
#define REPEAT_STEP(taker, most, step) \
  do {                                 \
    struct NoteLoop loop = {taker};    \
    bpf_loop(most, step, &loop, 0);    \
  } while (0)

// A reader's entry point is `NOTE_READER int ReadSomething(struct NoteTaker*)`. The verifier checks
// it once, apart from its callers, so it must allow for a null pointer.
#define NOTE_READER __noinline

#else

int ReadProcess(struct NoteTaker* taker, void* to, __u32 size, __u64 address);

#define REPEAT_STEP(taker, most, step)                                     \
  do {                                                                     \
    struct NoteLoop loop = {taker};                                        \
    for (__u32 turn = 0; turn < (most) && step(turn, &loop) == 0;) ++turn; \
  } while (0)

#define NOTE_READER static inline

#endif

// Zero if it cannot be read.
NOTES_INLINE __u64 ReadWord(struct NoteTaker* taker, __u64 address) {
  __u64 word = 0;
  return ReadProcess(taker, &word, sizeof word, address) ? word : 0;
}
