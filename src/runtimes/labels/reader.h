#pragma once

// Copies the labels that a thread has set through include/pilotlight/labels.h, whose layout this
// follows. The output is the live slots, as they are, and then the trace and span ids of
// OpenTelemetry's thread context, if the thread is in a span.

#include "runtimes/reader.h"

enum {
  kMaxLabelAnchors = 8,
  kLabelSlots = 7,
  kLabelKeyBytes = 24,
  kLabelValueBytes = 56,
  kLabelSlotWords = (kLabelKeyBytes + kLabelValueBytes) / 8,
  kSpanWords = 3,
};

struct LabelsLayout {
  __u64 count;
  __u64 anchors[kMaxLabelAnchors];  // One in each binary that includes the header.
  // The thread context's pointer lies at this offset from the thread pointer or, with an entry, in
  // the block that this many bytes into the thread's table of modules lead to.
  __u64 context_offset;
  __u64 context_entry;
  __s64 module_table;  // From the thread pointer.
};

struct LabelAnchor {
  __u64 magic;
  __u64 offset;
};

struct ThreadLabelsHead {
  __u64 self;
  __u64 live;
};

READER_INLINE void EmitLabelSlot(struct ReaderContext* context, __u64 address) {
  __u64 position = context->count;
  __asm__ volatile("" : "+r"(position));
  if (position > kMaxOutputWords - (int)kLabelSlotWords) return;
  if (ReadProcess(context, &context->output[position], kLabelSlotWords * 8, address)) {
    context->count = position + kLabelSlotWords;
  }
}

// The anchor is read each time: it is filled in only once its binary has started, and it goes away
// with an unloaded library.
LOOP_BODY(EmitLabelsOfAnchor, ReaderContext, context) {
  const __u64 magic = 0x31736c6562616c70;
  const struct LabelsLayout* layout = (const struct LabelsLayout*)context->layout;
  __u64* offsets = context->memory;  // Those that have been read in this sample.
  if (index >= layout->count) return 1;
  struct LabelAnchor anchor;
  if (!ReadProcess(context, &anchor, sizeof anchor, layout->anchors[index % kMaxLabelAnchors]) ||
      anchor.magic != magic) {
    return 0;
  }
  for (int other = 0; other < kMaxLabelAnchors; ++other) {
    if (offsets[other] == anchor.offset) return 0;  // Or it is still zero.
  }
  offsets[index % kMaxLabelAnchors] = anchor.offset;

  const __u64 address = context->thread.thread_pointer + anchor.offset;
  struct ThreadLabelsHead head;
  if (!ReadProcess(context, &head, sizeof head, address) || head.self != address) return 0;
  for (__u64 slot = 0; slot < kLabelSlots; ++slot) {
    if (head.live >> slot & 1) {
      EmitLabelSlot(context, address + sizeof head + slot * kLabelSlotWords * 8);
    }
  }
  return 0;
}

READER_INLINE void EmitSpan(struct ReaderContext* context) {
  const struct LabelsLayout* layout = (const struct LabelsLayout*)context->layout;
  __u64 block = context->thread.thread_pointer;
  if (layout->context_entry != 0) {
    const __u64 table = ReadWord(context, block + layout->module_table);
    block = ReadWord(context, table + layout->context_entry);
  } else if (layout->context_offset == 0) {
    return;
  }
  __u64 record[kSpanWords + 1];
  const __u64 address = ReadWord(context, block + layout->context_offset);
  // A byte after the ids says that they are not being written.
  if (address == 0 || !ReadProcess(context, record, kSpanWords * 8 + 1, address) ||
      *(const __u8*)&record[kSpanWords] != 1) {
    return;
  }
  for (int word = 0; word < kSpanWords; ++word) EmitWord(context, record[word]);
}

READER_ENTRY int ReadThreadLabels(struct ReaderContext* context) {
  if (!context || context->thread.thread_pointer == 0) return 0;
  for (int index = 0; index < kMaxLabelAnchors; ++index) context->memory[index] = 0;
  REPEAT(EmitLabelsOfAnchor, context, kMaxLabelAnchors);
  EmitSpan(context);
  return 0;
}
