#pragma once

// Copies the labels that a thread has set through include/pilotlight/labels.h, whose layout this
// follows. The notes are the live slots, as they are.

#include "capture/runtimes/notes.h"

enum {
  kMostLabelAnchors = 8,
  kLabelSlots = 7,
  kLabelKeyBytes = 24,
  kLabelValueBytes = 56,
  kLabelSlotWords = (kLabelKeyBytes + kLabelValueBytes) / 8,
};

struct LabelsLayout {
  __u64 count;
  __u64 anchors[kMostLabelAnchors];  // One in each binary that includes the header.
};

struct LabelAnchor {
  __u64 magic;
  __u64 offset;
};

struct ThreadLabelsHead {
  __u64 self;
  __u64 live;
};

NOTES_INLINE void NoteLabelSlot(struct NoteTaker* taker, __u64 address) {
  __u64 position = taker->count;
  __asm__ volatile("" : "+r"(position));
  if (position > kMostNotes - (int)kLabelSlotWords) return;
  if (ReadProcess(taker, &taker->notes[position], kLabelSlotWords * 8, address)) {
    taker->count = position + kLabelSlotWords;
  }
}

// The anchor is read each time: it is filled in only once its binary has started, and it goes away
// with an unloaded library.
static long NoteLabelsOfAnchor(__u32 index, struct NoteLoop* loop) {
  const __u64 magic = 0x31736c6562616c70;
  struct NoteTaker* taker = loop->taker;
  const struct LabelsLayout* layout = (const struct LabelsLayout*)taker->layout;
  __u64* offsets = taker->memory;  // Those that have been read in this sample.
  if (index >= layout->count) return 1;
  struct LabelAnchor anchor;
  if (!ReadProcess(taker, &anchor, sizeof anchor, layout->anchors[index % kMostLabelAnchors]) ||
      anchor.magic != magic) {
    return 0;
  }
  for (int other = 0; other < kMostLabelAnchors; ++other) {
    if (offsets[other] == anchor.offset) return 0;  // Or it is still zero.
  }
  offsets[index % kMostLabelAnchors] = anchor.offset;

  const __u64 address = taker->thread.thread_pointer + anchor.offset;
  struct ThreadLabelsHead head;
  if (!ReadProcess(taker, &head, sizeof head, address) || head.self != address) return 0;
  for (__u64 slot = 0; slot < kLabelSlots; ++slot) {
    if (head.live >> slot & 1) {
      NoteLabelSlot(taker, address + sizeof head + slot * kLabelSlotWords * 8);
    }
  }
  return 0;
}

NOTE_READER int ReadThreadLabels(struct NoteTaker* taker) {
  if (!taker || taker->thread.thread_pointer == 0) return 0;
  for (int index = 0; index < kMostLabelAnchors; ++index) taker->memory[index] = 0;
  REPEAT_STEP(taker, kMostLabelAnchors, NoteLabelsOfAnchor);
  return 0;
}
