#pragma once

// What a runtime keeps off the native stack, such as an interpreter's frames, changes the moment
// the thread runs on. So a reader copies it while the sample is taken, as words that only its own
// runtime's module can decode. This is what the OpenTelemetry profiler calls an interpreter
// unwinder. Readers are plain C, compiled both for BPF and for user space.

#include <linux/types.h>

#ifdef __bpf__
#include <bpf/bpf_helpers.h>
#endif

#include "runtimes/loop.h"
#include "unwind/state.h"

#define READER_INLINE static inline __attribute__((always_inline))

enum ReaderId {
  kReaderLabels,
  kReaderGo,
  kReaderPython,
  kReaderV8,
  kReaderHotSpot,
  kReaderRuby,
  kReaderPhp,
  kReaderCount
};

enum { kMaxOutputWords = 2048, kLayoutWords = 32, kReaderMemoryWords = 64 };

// The offsets and addresses that the readers need for one process: the value of the BPF map
// `runtimes`. Each reader casts its words to a struct of its own.
struct RuntimeLayouts {
  __u32 readers;          // A bit for each ReaderId that is to run.
  __u32 locks_look_idle;  // Its runtime's locks sleep as condition variables do.
  __u64 words[kReaderCount][kLayoutWords];
};

// A frame in code without an unwind table, which is where a JIT's frames are.
struct TablelessFrame {
  __u64 address;  // As FrameAddress gives it.
  __u64 sp;
  __u64 fp;
  __u64 origin;  // A FrameOrigin.
};

READER_INLINE struct TablelessFrame TablelessFrameAt(const struct UnwindState* state) {
  const struct TablelessFrame frame = {FrameAddress(state), state->sp, state->fp, state->origin};
  return frame;
}

// The input and the output of the readers, for one sample.
struct ReaderContext {
  struct UnwindState thread;  // Its registers when it left user code.
  // In the kernel: the innermost frame without an unwind table, else the one at which unwinding was
  // left to user space, else zero.
  struct TablelessFrame first_tableless;
  __u64 layout[kLayoutWords];
  __u64 memory[kReaderMemoryWords];  // The reader's own, since a BPF program's stack is tiny.
  __u32 count;
  __u32 slot;  // In the kernel: the index of the scratch memory that holds it.
  __u64 output[kMaxOutputWords];
#ifndef __bpf__
  const void* source;  // For ReadProcess.
#endif
};

// Zero if there is no room.
READER_INLINE int EmitWord(struct ReaderContext* context, __u64 word) {
  __u64 position = context->count;
  __asm__ volatile("" : "+r"(position));  // So that the verifier sees the bound.
  if (position >= kMaxOutputWords) return 0;
  context->output[position] = word;
  context->count = position + 1;
  return 1;
}

#ifdef __bpf__

// Zero if any of it cannot be read.
READER_INLINE int ReadProcess(struct ReaderContext* context, void* to, __u32 size, __u64 address) {
  (void)context;
  return bpf_probe_read_user(to, size, (const void*)address) == 0;
}

// A reader's entry point is `READER_ENTRY int ReadSomething(struct ReaderContext*)`. The verifier
// checks it once, apart from its callers, so it must allow for a null pointer.
#ifdef BASIC_BPF
#define READER_ENTRY static __noinline
READER_INLINE struct ReaderContext* ReaderContextAt(__u32 slot);
#else
#define READER_ENTRY __noinline
#endif

#else

int ReadProcess(struct ReaderContext* context, void* to, __u32 size, __u64 address);

#define READER_ENTRY static inline

#endif

// Zero if it cannot be read.
READER_INLINE __u64 ReadWord(struct ReaderContext* context, __u64 address) {
  __u64 word = 0;
  return ReadProcess(context, &word, sizeof word, address) ? word : 0;
}
