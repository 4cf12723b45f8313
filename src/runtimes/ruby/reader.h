#pragma once

// Emits the Ruby frames of the sampled thread's fiber, as script_reader.h describes. Plain C.
//
// A frame is three words: its instruction sequence, its program counter, and the class or module
// that owns its method. A method written in C has zero and the ID of its name for the first two.
// Above the status is RubyLayout::context_slot, if the reader had to search for that.

#include "runtimes/script_reader.h"

struct RubyLayout {
  // Counts words from the thread pointer to the variable that leads to the thread's execution
  // context. It is not exported from 3.3 on, so it starts as zero and is found by its content.
  __u64 context_slot;
  __u64 frame_size;
};

enum {
  kRubyFrameWords = 3,
  kRubySearchedSlots = 1024,
  kRubyMaxNesting = 12,  // Of blocks.

  // Flags of a frame's environment.
  kRubyOutermostScope = 0x2,
  kRubyFinishes = 0x20,
  kRubyNotScript = 0x80,
  kRubyKindMask = 0x7fff0001,
  kRubyCMethod = 0x55550001,
  kRubyDummy = 0x79990001,

  // Flags of an internal object.
  kRubyInternalMask = 0xf01f,
  kRubySpecialVariables = 0x201a,
  kRubyMethodEntry = 0x601a,
  kRubySequence = 0x701a,
};

struct RubyWalk {
  __u64 slot;
  __u64 status;
  struct {
    __u64 start, words, frame;  // Frames grow down from its end.
  } stack;
  struct {
    __u64 counter, top, sequence, self, environment;
  } frame;
  struct {
    __u64 method, outer, flags;
  } environment;
  struct {
    __u64 flags, inner, definition, name, owner;
  } method;
};

READER_INLINE int ViewRubyStack(struct ReaderContext* context, __u64 slot) {
  struct RubyWalk* walk = (struct RubyWalk*)context->memory;
#ifdef UNWIND_ARM64
  const __u64 address = ReadWord(context, context->thread.thread_pointer + 8 * slot);
#else
  const __u64 address = ReadWord(context, context->thread.thread_pointer - 8 * slot);
#endif
  if (address == 0 || !ReadProcess(context, &walk->stack, sizeof walk->stack, address)) return 0;
  const __u64 size = 8 * walk->stack.words;
  const __u64 used = walk->stack.start + size - walk->stack.frame;
  return walk->stack.words - 256 < 1 << 27 && walk->stack.start % 8 == 0 && used - 1 < size &&
         used % ((const struct RubyLayout*)context->layout)->frame_size == 0;
}

LOOP_BODY(FindRubyContext, ReaderContext, context) {
  if (!ViewRubyStack(context, index + 1)) return 0;
  ((struct RubyWalk*)context->memory)->slot = index + 1;
  return 1;
}

READER_INLINE int ViewRubyEnvironment(struct ReaderContext* context, __u64 address) {
  struct RubyWalk* walk = (struct RubyWalk*)context->memory;
  return ReadProcess(context, &walk->environment, sizeof walk->environment, address - 16);
}

// Of the environment in view; a block's is that of the scope around it. Zero if there is none. It
// is an entry point so that it is verified only once.
READER_ENTRY int ViewRubyMethod(struct ReaderContext* context) {
  if (!context) return 0;
  struct RubyWalk* walk = (struct RubyWalk*)context->memory;
  for (int depth = 0; (walk->environment.flags & kRubyOutermostScope) == 0; ++depth) {
    if (depth == kRubyMaxNesting) return 0;
    if (!ViewRubyEnvironment(context, walk->environment.outer & ~3ULL)) return 0;
  }
  __u64 address = walk->environment.method;
  for (int step = 0; step < 2; ++step) {
    if (address == 0 || !ReadProcess(context, &walk->method, sizeof walk->method, address)) break;
    const __u64 kind = walk->method.flags & kRubyInternalMask;
    if (kind != kRubySpecialVariables) return kind == kRubyMethodEntry;
    address = walk->method.inner;
  }
  return 0;
}

LOOP_BODY(EmitRubyFrame, ReaderContext, context) {
  struct RubyWalk* walk = (struct RubyWalk*)context->memory;
  if (walk->stack.frame >= walk->stack.start + 8 * walk->stack.words) return 1;
  walk->status = kScriptTooDeep;
  if (context->count >= kMaxScriptWords || index >= kMaxScriptWords) return 1;
  walk->status = kScriptUnreadable;
  if (!ReadProcess(context, &walk->frame, sizeof walk->frame, walk->stack.frame) ||
      !ViewRubyEnvironment(context, walk->frame.environment)) {
    return 1;
  }
  walk->status = 0;
  walk->stack.frame += ((const struct RubyLayout*)context->layout)->frame_size;
  const __u64 flags = walk->environment.flags;
  const int is_in_c = (flags & kRubyKindMask) == kRubyCMethod;
  if (!is_in_c && (flags & kRubyNotScript || (flags & kRubyKindMask) == kRubyDummy)) return 0;
  const int has_method = ViewRubyMethod(context);
  if (is_in_c && !has_method) return 0;
  EmitWord(context,
           is_in_c ? 0 : walk->frame.sequence | (flags & kRubyFinishes ? kScriptEntry : 0));
  EmitWord(context, is_in_c ? walk->method.name : walk->frame.counter);
  EmitWord(context, has_method ? walk->method.owner : 0);
  return 0;
}

READER_ENTRY int ReadRubyFrames(struct ReaderContext* context) {
  if (!context) return 0;
  struct RubyWalk* walk = (struct RubyWalk*)context->memory;
  const __u64 known_slot = ((const struct RubyLayout*)context->layout)->context_slot;
  walk->slot = walk->status = 0;
  if (known_slot == 0) REPEAT(FindRubyContext, context, kRubySearchedSlots);
  if (known_slot == 0 ? walk->slot != 0 : ViewRubyStack(context, known_slot)) {
    REPEAT(EmitRubyFrame, context, kMaxOutputWords);
  }
  return EmitWord(context, walk->slot << kScriptStatusBits | walk->status);
}
