#pragma once

// Emits the Python frames of the sampled thread, as layout.h describes. Plain C.

#include "runtimes/python/fingerprint.h"

enum {
  kMaxPythonWords = kMaxOutputWords - 32,  // Other readers need some room too.
  kMaxPythonThreads = 4096,
  kPyThreadViewBytes = 184,
  kPyFirstStackOwner = 3,  // From here on, `owner` marks a frame that only stands for a C call.
  kLargestPthread = 4096,
  kPySearchedSlots = 80,
};

struct PythonWalk {
  __u64 interpreter;  // The next to search, as is `thread`.
  __u64 thread;
  __u64 cframe;  // Zero in the versions without.
  __u64 frame;
  __u64 passed;  // A frame that would come again only in a cycle.
  __u64 status;
  __u64 code;  // The last one met, which the next two describe.
  __u64 fingerprint;
  __u64 is_body;
  __u64 innermost;  // Frame.
  __u64 futex;
  __u64 lock;
  struct PythonBody texts;  // Of the last code that needed them.
  struct PyView view;
};

READER_INLINE const struct PythonLayout* PythonLayoutOf(const struct ReaderContext* context) {
  return (const struct PythonLayout*)context->layout;
}

READER_INLINE struct PythonWalk* PythonWalkOf(struct ReaderContext* context) {
  return (struct PythonWalk*)context->memory;
}

READER_INLINE int ViewObject(struct ReaderContext* context, __u64 address, __u64 size) {
  struct PyView* view = &PythonWalkOf(context)->view;
  __asm__ volatile("" : "+r"(size));
  return size <= sizeof *view && ReadProcess(context, view, size, address);
}

// Zero unless that PyThreadState is the sampled thread's and runs something. Leaves it in view.
READER_INLINE __u64 InnermostFrameOf(struct ReaderContext* context, __u64 thread) {
  const struct PythonLayout* layout = PythonLayoutOf(context);
  struct PyView* view = &PythonWalkOf(context)->view;
  view->words[kPyThreadNext / 8] = 0;
  if (thread == 0 || !ViewObject(context, thread, kPyThreadViewBytes)) return 0;
  // The id is pthread_self(), which is the thread pointer on x86-64 and just below it on arm64.
  const __u64 distance = context->thread.thread_pointer - PyWordAt(view, layout->thread_id);
  if (distance >= kLargestPthread) return 0;
  const __u64 frame = PyWordAt(view, layout->thread_frame);
  if (layout->minor != 11 && layout->minor != 12) return frame;
  PythonWalkOf(context)->cframe = frame;
  return ReadWord(context, frame + layout->cframe_frame);
}

LOOP_BODY(SearchPythonThreads, ReaderContext, context) {
  struct PythonWalk* walk = PythonWalkOf(context);
  if (walk->thread == 0) {
    if (walk->interpreter == 0) return 1;
    const struct PythonLayout* layout = PythonLayoutOf(context);
    walk->thread = ReadWord(context, walk->interpreter + layout->interpreter_threads);
    walk->interpreter = ReadWord(context, walk->interpreter + layout->interpreter_next);
  }
  walk->frame = InnermostFrameOf(context, walk->thread);
  walk->thread = walk->view.words[kPyThreadNext / 8];
  return walk->frame != 0;
}

// Sets `frame`, by the cheapest way that works.
READER_INLINE void FindInnermostFrame(struct ReaderContext* context) {
  const struct PythonLayout* layout = PythonLayoutOf(context);
  struct PythonWalk* walk = PythonWalkOf(context);
  if (layout->state_slot != 0) {
    const __u64 own = ReadWord(context, context->thread.thread_pointer + layout->state_slot);
    walk->frame = InnermostFrameOf(context, own);
    if (walk->frame != 0) return;
  }
  if (ViewObject(context, layout->gil, kPyGilLocked + 8) &&
      (__u32)PyWordAt(&walk->view, kPyGilLocked) == 1) {
    walk->frame = InnermostFrameOf(context, PyWordAt(&walk->view, kPyGilHolder));
    if (walk->frame != 0) return;
  }
  if (!ViewObject(context, layout->interpreters, 16)) return;
  // The slot has only one of a thread's states, and it may have one in each interpreter.
  if (layout->state_slot != 0 && walk->view.words[0] == walk->view.words[1]) return;
  walk->interpreter = walk->view.words[0];
  walk->thread = 0;
  REPEAT(SearchPythonThreads, context, kMaxPythonThreads);
}

// Leaves the digest in `view.words[0]`. It is an entry point so that it is verified only once.
READER_ENTRY int DigestPythonText(struct ReaderContext* context, __u64 address) {
  if (!context) return 0;
  const struct PythonLayout* layout = PythonLayoutOf(context);
  struct PyView* view = &PythonWalkOf(context)->view;
  address += layout->header_growth;
  // A short one may lie just before a page that is not there.
  const int read = ViewObject(context, address, sizeof *view) ||
                   (ViewObject(context, address, kPyTextState + 8) &&
                    ViewObject(context, address, PyShapeOf(layout, view).end));
  view->words[0] = read ? PyTextDigest(layout, view) : 0;
  return 0;
}

// Sets `fingerprint`. Zero if the code cannot be read.
READER_INLINE int FingerprintCode(struct ReaderContext* context, __u64 code) {
  const struct PythonLayout* layout = PythonLayoutOf(context);
  struct PythonWalk* walk = PythonWalkOf(context);
  if (code == walk->code) return code != 0;
  if (!ViewObject(context, code, kPyCodeViewBytes)) return 0;
  walk->code = code;
  const __u64 digest = PyCodeDigest(layout, &walk->view);
  walk->is_body = PyIsBody(layout, &walk->view);
  if (!PyNeedsTexts(layout, &walk->view)) {
    walk->fingerprint = PyFingerprint(digest, 0, 0);
    return 1;
  }
  walk->texts.name = PyWordAt(&walk->view, layout->code_name);
  walk->texts.first_line = (__u32)PyFieldAt(&walk->view, layout->code_first_line);
  walk->texts.code_digest = digest;
  const __u64 file = PyWordAt(&walk->view, layout->code_file);
  if (file != walk->texts.file) {
    DigestPythonText(context, file);
    walk->texts.file = file;
    walk->texts.file_digest = walk->view.words[0];
  }
  DigestPythonText(context, walk->texts.name);
  walk->fingerprint = PyFingerprint(digest, walk->view.words[0], walk->texts.file_digest);
  return 1;
}

LOOP_BODY(EmitPythonFrame, ReaderContext, context) {
  const struct PythonLayout* layout = PythonLayoutOf(context);
  struct PythonWalk* walk = PythonWalkOf(context);
  if (walk->frame == 0) return 1;
  if (context->count >= kMaxPythonWords) {
    walk->status |= kPythonTooDeep;
    return 1;
  }
  if (walk->frame == walk->passed || !ViewObject(context, walk->frame, layout->frame_size)) {
    walk->status |= kPythonUnreadable;
    return 1;
  }
  if ((index & (index - 1)) == 0) walk->passed = walk->frame;
  walk->frame = PyWordAt(&walk->view, layout->frame_previous);
  const __u8 role = PyFieldAt(&walk->view, layout->frame_role);
  if (layout->minor >= 12 && role >= kPyFirstStackOwner) return !EmitWord(context, kPythonEntry);

  // 3.14 has tags of its own in those bits.
  const __u64 code =
      (PyWordAt(&walk->view, layout->frame_code) & ~(__u64)kPythonFlags) + layout->header_growth;
  __u64 instruction = PyFieldAt(&walk->view, layout->frame_instruction);
  const __u64 copy = layout->code_copies != 0 ? (__u32)walk->view.words[kPyFrameCopy / 8] : 0;
  if (copy != 0) {
    const __u64 copies = ReadWord(context, code + layout->code_copies);
    instruction += code + layout->code_instructions - ReadWord(context, copies + 8 + 8 * copy);
  }
  const __u64 offset = PyInstructionOffset(layout, instruction, code);
  if (!FingerprintCode(context, code)) {
    walk->status |= kPythonUnreadable;
    return 1;
  }
  const int is_entry = layout->minor <= 10 || (layout->minor == 11 && role != 0);
  EmitWord(context, code | (is_entry ? kPythonEntry : 0) | (walk->is_body ? kPythonBody : 0));
  EmitWord(context, walk->fingerprint << kPythonOffsetBits | offset);
  if (walk->is_body) {
    EmitWord(context, walk->texts.name);
    EmitWord(context, walk->texts.file);
    EmitWord(context, walk->texts.first_line);
    EmitWord(context, walk->texts.code_digest);
    EmitWord(context, walk->texts.file_digest);
  }
  return 0;
}

#ifdef UNWIND_ARM64
enum { kPyFutexAddress = 0, kPyFutexOperation = 1, kPyFutexValue = 2 };
#else
enum { kPyFutexAddress = 5, kPyFutexOperation = 4, kPyFutexValue = 1 };
#endif

// Whether the registers are those of a wait on a private semaphore that is zero.
READER_INLINE int IsAtSemaphore(const struct ReaderContext* context) {
  const __u64 operation = context->thread.registers[kPyFutexOperation] & ~0x100ULL;
  return (operation == 0x80 || operation == 0x89) &&
         (__u32)context->thread.registers[kPyFutexValue] << 1 == 0;
}

// The frame that asked for a lock has it, or a method that is bound to it. A lock's first field
// points to its semaphore. From 3.13 on it may be a mutex instead, whose address the waiter keeps
// just before a semaphore of its own; `lock` then starts out as that guess.
LOOP_BODY(FindPythonLock, ReaderContext, context) {
  struct PythonWalk* walk = PythonWalkOf(context);
  const __u64 slot = walk->innermost + PythonLayoutOf(context)->frame_locals + 8 * (__u64)index;
  __u64 object = ReadWord(context, slot) & ~(__u64)kPythonFlags;
  for (int step = 0; step < 2; ++step) {
    if (object < 4096 || !ViewObject(context, object, 32)) return 0;
    if (object == walk->lock || walk->view.words[2] == walk->futex) {
      walk->lock = object;
      walk->status |= kPythonAtLock;
      return 1;
    }
    object = walk->view.words[3];
  }
  return 0;
}

READER_ENTRY int EmitPythonLock(struct ReaderContext* context) {
  if (!context) return 0;
  const struct PythonLayout* layout = PythonLayoutOf(context);
  struct PythonWalk* walk = PythonWalkOf(context);
  if (layout->header_growth != 0) return 0;
  walk->lock = layout->minor >= 13 ? ReadWord(context, walk->futex - 8) - 16 : 0;
  REPEAT(FindPythonLock, context, kPySearchedSlots);
  if ((walk->status & kPythonAtLock) == 0) return 0;
  const __u64 locals = walk->innermost + layout->frame_locals;
  EmitWord(context, walk->lock);
  EmitWord(context, ReadWord(context, walk->lock + kPyObjectType));
  EmitWord(context, ReadWord(context, walk->innermost + layout->frame_globals));
  EmitWord(context, ReadWord(context, locals) & ~(__u64)kPythonFlags);
  return EmitWord(context, ReadWord(context, locals + 8) & ~(__u64)kPythonFlags);
}

// The collector runs in whichever thread has the GIL.
READER_INLINE int IsCollecting(struct ReaderContext* context) {
  const struct PythonLayout* layout = PythonLayoutOf(context);
  if (layout->collecting == 0 || (__u32)ReadWord(context, layout->collecting) != 1) return 0;
  if ((__u32)ReadWord(context, layout->gil + kPyGilLocked) != 1) return 0;
  const __u64 holder = ReadWord(context, layout->gil + kPyGilHolder);
  return context->thread.thread_pointer - ReadWord(context, holder + layout->thread_id) <
         kLargestPthread;
}

READER_ENTRY int ReadPythonFrames(struct ReaderContext* context) {
  if (!context) return 0;
  struct PythonWalk* walk = PythonWalkOf(context);
  walk->futex = context->thread.registers[kPyFutexAddress];
  walk->status = IsInGil(PythonLayoutOf(context), walk->futex) ? kPythonAtGil : 0;
  walk->frame = walk->code = walk->texts.file = walk->texts.file_digest = 0;
  walk->cframe = walk->passed = 0;
  FindInnermostFrame(context);
  walk->innermost = walk->frame;
  const __u32 first_word = context->count;
  REPEAT(EmitPythonFrame, context, kMaxOutputWords);
  if (walk->status & kPythonUnreadable && walk->cframe != 0) {
    // A call of the loop publishes its _PyCFrame before it has linked its frames. The word after
    // the frame leads to the caller's.
    const __u64 offset = PythonLayoutOf(context)->cframe_frame;
    walk->frame = ReadWord(context, ReadWord(context, walk->cframe + offset + 8) + offset);
    if (walk->frame != 0) walk->status &= ~(__u64)kPythonUnreadable;
    walk->passed = 0;
    context->count = first_word;
    REPEAT(EmitPythonFrame, context, kMaxOutputWords);
  }
  if (walk->status == 0 && walk->innermost != 0 && IsAtSemaphore(context)) EmitPythonLock(context);
  if (IsCollecting(context)) walk->status |= kPythonCollecting;
  return EmitWord(context, walk->status);
}
