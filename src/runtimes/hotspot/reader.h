#pragma once

// A virtual thread that resumes gets its frames back a few at a time. This copies those that are
// still in the heap (stack_chunks.h), which are gone by the time that user space sees the sample.
//
// The output has for each chunk the size of its frames, the number of words that follow, and those
// words. A zero after the last chunk says that none is missing.

#include "runtimes/reader.h"

enum { kChunkLinkageWords = 2, kChunkBlockWords = 32, kMaxChunkSteps = 96 };

struct HotSpotLayout {
  __u64 code_start;
  __u64 code_size;
  __u64 reference_base;
  __u32 reference_shift;
  __u32 is_compressed;
  __u32 is_colored;
  __u32 thread;  // From the thread pointer. The rest are offsets too, each in what came before.
  __u32 thread_object;
  __u32 continuation;
  __u32 tail;
  __u32 parent;
  __u32 size;
  __u32 sp;
  __u32 bottom;
  __u32 frames;
};

// In ReaderContext::memory.
struct ChunkCursor {
  __u64 next_chunk;
  __u64 address;
  __u64 blocks_left;
};

// With generational ZGC on x86-64, the address starts just above the one of four bits that is set.
READER_INLINE __u64 UncolorReference(__u64 reference) {
  if (reference & 0x1000) return reference >> 13;
  if (reference & 0x2000) return reference >> 14;
  if (reference & 0x4000) return reference >> 15;
  return reference & 0x8000 ? reference >> 16 : 0;
}

READER_INLINE __u64 ReadJavaInt(struct ReaderContext* context, __u64 address) {
  __u32 number = 0;
  return ReadProcess(context, &number, sizeof number, address) ? number : 0;
}

READER_INLINE __u64 ReadJavaReference(struct ReaderContext* context, __u64 object, __u32 offset) {
  const struct HotSpotLayout* layout = (const struct HotSpotLayout*)context->layout;
  if (object == 0) return 0;
  if (layout->is_compressed) {
    const __u64 narrow = ReadJavaInt(context, object + offset);
    return narrow == 0 ? 0 : layout->reference_base + (narrow << layout->reference_shift % 64);
  }
  const __u64 reference = ReadWord(context, object + offset);
  return layout->is_colored ? UncolorReference(reference) : reference;
}

// Zero if there is none, or it makes no sense.
READER_INLINE int BeginChunk(struct ReaderContext* context, struct ChunkCursor* cursor) {
  const struct HotSpotLayout* layout = (const struct HotSpotLayout*)context->layout;
  const __u64 chunk = cursor->next_chunk;
  if (chunk == 0) {
    EmitWord(context, 0);
    return 0;
  }
  const __u64 sp = ReadJavaInt(context, chunk + layout->sp);
  const __u64 bottom = ReadJavaInt(context, chunk + layout->bottom);
  const __u64 size = ReadJavaInt(context, chunk + layout->size);
  if (sp < kChunkLinkageWords || bottom > size) return 0;
  cursor->next_chunk = ReadJavaReference(context, chunk, layout->parent);
  if (sp >= bottom) return 1;
  const __u64 first = sp - kChunkLinkageWords;
  cursor->address = chunk + layout->frames + 8 * first;
  cursor->blocks_left = (size - first + kChunkBlockWords - 1) / kChunkBlockWords;
  return EmitWord(context, bottom - first) &&
         EmitWord(context, cursor->blocks_left * kChunkBlockWords);
}

LOOP_BODY(CopyChunkBlock, ReaderContext, context) {
  struct ChunkCursor* cursor = (struct ChunkCursor*)context->memory;
  if (cursor->blocks_left == 0) return !BeginChunk(context, cursor);
  __u64 position = context->count;
  __asm__ volatile("" : "+r"(position));
  if (position > kMaxOutputWords - (int)kChunkBlockWords ||
      !ReadProcess(context, &context->output[position], kChunkBlockWords * 8, cursor->address)) {
    return 1;
  }
  context->count = position + kChunkBlockWords;
  cursor->address += kChunkBlockWords * 8ULL;
  --cursor->blocks_left;
  return 0;
}

// `java_thread` is a JavaThread.
READER_INLINE void CopyStackChunks(struct ReaderContext* context, __u64 java_thread) {
  const struct HotSpotLayout* layout = (const struct HotSpotLayout*)context->layout;
  __u64 thread = ReadWord(context, ReadWord(context, java_thread + layout->thread_object));
  if (layout->is_colored) thread = UncolorReference(thread);
  const __u64 continuation = ReadJavaReference(context, thread, layout->continuation);
  struct ChunkCursor* cursor = (struct ChunkCursor*)context->memory;
  cursor->next_chunk = ReadJavaReference(context, continuation, layout->tail);
  cursor->blocks_left = 0;
  if (cursor->next_chunk != 0) REPEAT(CopyChunkBlock, context, kMaxChunkSteps);
}

READER_ENTRY int ReadStackChunks(struct ReaderContext* context) {
  if (!context) return 0;
  const struct HotSpotLayout* layout = (const struct HotSpotLayout*)context->layout;
  // Only a thread that has Java's frames is sure to be a JavaThread.
  if (context->first_tableless.address - layout->code_start >= layout->code_size) return 0;
  CopyStackChunks(context, ReadWord(context, context->thread.thread_pointer + layout->thread));
  return 0;
}
