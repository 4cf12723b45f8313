#pragma once

// Runs the readers of runtimes/notes.h on a sample of a process that has asked for them.

#include "capture/bpf/walk.h"
#include "capture/runtimes/go/reader.h"
#include "capture/runtimes/labels/reader.h"
#include "capture/runtimes/python/reader.h"
#include "capture/runtimes/v8/reader.h"

static __always_inline void RunReader(enum NoteReader reader, struct NoteTaker* taker) {
  if (reader == kReaderLabels) ReadThreadLabels(taker);
  if (reader == kReaderGo) ReadGoLabels(taker);
  if (reader == kReaderPython) ReadPythonFrames(taker);
  if (reader == kReaderV8) ReadV8(taker);
}

static long AppendNote(__u32 index, struct WalkContext* context) {
  struct StackRecord* record = &context->scratch->record;
  __u64 position = (__u64)record->kernel_frames + record->user_frames + index;
  barrier_var(position);
  if (position >= kMostFrames + kMostNotes) return 1;
  const __u64 word = context->scratch->taker.notes[index % kMostNotes];
  record->frames[position] = word;
  record->sample.stack_hash = MixWord(record->sample.stack_hash, word);
  return 0;
}

__noinline int TakeNotes(__u32 scratch_index) {
  struct Scratch* scratch = Element(&scratches, scratch_index);
  if (!scratch) return 0;
  struct StackRecord* record = &scratch->record;
  struct NoteTaker* taker = &scratch->taker;
  struct task_struct* task = bpf_get_current_task_btf();
  const struct RuntimeLayouts* layouts = bpf_map_lookup_elem(&runtimes, &record->sample.space_key);
  if (!layouts || layouts->readers == 0 || !HasUserStack(task)) return 0;
  if (!ReadUserRegisters(task, &scratch->saved, &taker->thread)) return 0;
  taker->first_bare = scratch->first_bare;
  if (taker->first_bare.address == 0 && record->end >= kEndCopied) {
    taker->first_bare = BareFrameAt(&record->state);
  }
  taker->count = 0;
#pragma unroll
  for (int reader = 0; reader < kReaderCount; ++reader) {
    if (layouts->readers >> reader & 1) {
      __builtin_memcpy(taker->layout, layouts->words[reader], sizeof taker->layout);
      RunReader(reader, taker);
    }
    record->note_ends[reader] = taker->count;
  }
  record->readers = layouts->readers;
  record->sample.stack_hash = MixWord(record->sample.stack_hash, layouts->readers);
  struct WalkContext context = {scratch};
  bpf_loop(taker->count, AppendNote, &context, 0);
  return 0;
}
