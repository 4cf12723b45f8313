#pragma once

// Runs the readers of runtimes/reader.h on a sample of a process that has asked for them.

#include "capture/sampling/bpf/programs/walk.h"
#include "runtimes/go/reader.h"
#include "runtimes/hotspot/reader.h"
#include "runtimes/labels/reader.h"
#include "runtimes/php/reader.h"
#include "runtimes/python/reader.h"
#include "runtimes/ruby/reader.h"
#include "runtimes/v8/reader.h"

#ifdef BASIC_BPF
READER_INLINE struct ReaderContext* ReaderContextAt(__u32 slot) {
  struct Scratch* scratch = ScratchAt(slot);
  return scratch ? &scratch->reader : 0;
}
#endif

static __always_inline void RunReader(enum ReaderId reader, struct ReaderContext* context) {
  if (reader == kReaderLabels) ReadThreadLabels(context);
  if (reader == kReaderGo) ReadGoLabels(context);
  if (reader == kReaderPython) ReadPythonFrames(context);
  if (reader == kReaderV8) ReadV8(context);
  if (reader == kReaderHotSpot) ReadStackChunks(context);
  if (reader == kReaderRuby) ReadRubyFrames(context);
  if (reader == kReaderPhp) ReadPhpFrames(context);
}

LOOP_BODY(AppendOutputWord, Scratch, scratch) {
  struct StackRecord* record = &scratch->record;
  __u64 position = (__u64)record->kernel_frames + record->user_frames + index;
  barrier_var(position);
  if (position >= kMaxFrames + kMaxOutputWords) return 1;
  const __u64 word = scratch->reader.output[index % kMaxOutputWords];
  record->frames[position] = word;
  record->sample.stack_hash = MixWord(record->sample.stack_hash, word);
  return 0;
}

__noinline int RunReaders(__u32 scratch_index) {
  struct Scratch* scratch = Element(&scratches, scratch_index);
  if (!scratch) return 0;
  struct StackRecord* record = &scratch->record;
  struct ReaderContext* context = &scratch->reader;
  struct task_struct* task = CurrentTask();
  const struct RuntimeLayouts* layouts =
      bpf_map_lookup_elem(&runtimes, &record->sample.process_key);
  if (!layouts || layouts->readers == 0 || !HasUserStack(task)) return 0;
  if (!ReadUserRegisters(task, &scratch->saved, &context->thread)) return 0;
  context->first_tableless = scratch->first_tableless;
  if (context->first_tableless.address == 0 && record->end >= kEndCopied) {
    context->first_tableless = TablelessFrameAt(&record->state);
  }
  context->count = 0;
#pragma unroll
  for (int reader = 0; reader < kReaderCount; ++reader) {
    if (layouts->readers >> reader & 1) {
      __builtin_memcpy(context->layout, layouts->words[reader], sizeof context->layout);
      RunReader(reader, context);
    }
    record->output_ends[reader] = context->count;
  }
  record->readers = layouts->readers;
  record->sample.stack_hash = MixWord(record->sample.stack_hash, layouts->readers);
  REPEAT(AppendOutputWord, scratch, context->count);
  return 0;
}
