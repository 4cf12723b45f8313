#pragma once

// Emits the Python frames of the sampled thread, as layout.h describes. Plain C.

#include "runtimes/python/fingerprint.h"

enum {
  kMaxPythonWords = kMaxOutputWords - 32,  // Other readers need some room too.
  kMaxPythonThreads = 4096,
  kPyThreadViewBytes = 184,
  kPyFirstStackOwner = 3,  // From here on, `owner` marks a frame that only stands for a C call.
  kLargestPthread = 4096,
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

static inline long SearchPythonThreads(__u32 index, struct ReaderLoop* loop) {
  (void)index;
  struct ReaderContext* context = loop->context;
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
  REPEAT_STEP(context, kMaxPythonThreads, SearchPythonThreads);
}

// Leaves the digest in `view.words[0]`. It is an entry point so that it is verified only once.
READER_ENTRY int DigestPythonText(struct ReaderContext* context, __u64 address) {
  if (!context) return 0;
  const struct PythonLayout* layout = PythonLayoutOf(context);
  struct PyView* view = &PythonWalkOf(context)->view;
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

// Of the frame in view, in bytes.
READER_INLINE __u64 InstructionOffset(struct ReaderContext* context, __u64 code) {
  const struct PythonLayout* layout = PythonLayoutOf(context);
  const __u64 field = PyFieldAt(&PythonWalkOf(context)->view, layout->frame_instruction);
  __s64 offset = (__s64)(field - code - layout->code_instructions);
  if (layout->minor <= 10) offset = (__s64)(__s32)field * (layout->minor == 10 ? 2 : 1);
  if (offset < 0) return 0;  // It is about to start.
  return offset < kPythonOffsetMask ? offset : (__s64)kPythonOffsetMask;
}

static inline long EmitPythonFrame(__u32 index, struct ReaderLoop* loop) {
  struct ReaderContext* context = loop->context;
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
  const __u64 code = PyWordAt(&walk->view, layout->frame_code) & ~(__u64)kPythonFlags;
  const __u64 offset = InstructionOffset(context, code);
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

READER_ENTRY int ReadPythonFrames(struct ReaderContext* context) {
#ifdef UNWIND_ARM64
  enum { kFirstArgument = 0 };
#else
  enum { kFirstArgument = 5 };
#endif
  if (!context) return 0;
  struct PythonWalk* walk = PythonWalkOf(context);
  const __u64 futex = context->thread.registers[kFirstArgument];
  walk->status = IsInGil(PythonLayoutOf(context), futex) ? kPythonAtGil : 0;
  walk->frame = walk->code = walk->texts.file = walk->texts.file_digest = 0;
  walk->cframe = walk->passed = 0;
  FindInnermostFrame(context);
  const __u32 first_word = context->count;
  REPEAT_STEP(context, kMaxOutputWords, EmitPythonFrame);
  if (walk->status & kPythonUnreadable && walk->cframe != 0) {
    // A call of the loop publishes its _PyCFrame before it has linked its frames. The word after
    // the frame leads to the caller's.
    const __u64 offset = PythonLayoutOf(context)->cframe_frame;
    walk->frame = ReadWord(context, ReadWord(context, walk->cframe + offset + 8) + offset);
    if (walk->frame != 0) walk->status &= ~(__u64)kPythonUnreadable;
    walk->passed = 0;
    context->count = first_word;
    REPEAT_STEP(context, kMaxOutputWords, EmitPythonFrame);
  }
  return EmitWord(context, walk->status);
}
