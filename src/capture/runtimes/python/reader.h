#pragma once

// Notes the Python frames of the sampled thread, as layout.h describes. Plain C.

#include "capture/runtimes/python/fingerprint.h"

enum {
  kMostPythonNotes = kMostNotes - 32,  // Other readers need some room too.
  kMostPythonThreads = 4096,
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

NOTES_INLINE const struct PythonLayout* PythonLayoutOf(const struct NoteTaker* taker) {
  return (const struct PythonLayout*)taker->layout;
}

NOTES_INLINE struct PythonWalk* PythonWalkOf(struct NoteTaker* taker) {
  return (struct PythonWalk*)taker->memory;
}

NOTES_INLINE int ViewObject(struct NoteTaker* taker, __u64 address, __u64 size) {
  struct PyView* view = &PythonWalkOf(taker)->view;
  __asm__ volatile("" : "+r"(size));
  return size <= sizeof *view && ReadProcess(taker, view, size, address);
}

// Zero unless that PyThreadState is the sampled thread's and runs something. Leaves it in view.
NOTES_INLINE __u64 InnermostFrameOf(struct NoteTaker* taker, __u64 thread) {
  const struct PythonLayout* layout = PythonLayoutOf(taker);
  struct PyView* view = &PythonWalkOf(taker)->view;
  view->words[kPyThreadNext / 8] = 0;
  if (thread == 0 || !ViewObject(taker, thread, kPyThreadViewBytes)) return 0;
  // The id is pthread_self(), which is the thread pointer on x86-64 and just below it on arm64.
  const __u64 distance = taker->thread.thread_pointer - PyWordAt(view, layout->thread_id);
  if (distance >= kLargestPthread) return 0;
  const __u64 frame = PyWordAt(view, layout->thread_frame);
  if (layout->minor != 11 && layout->minor != 12) return frame;
  PythonWalkOf(taker)->cframe = frame;
  return ReadWord(taker, frame + layout->cframe_frame);
}

static inline long SearchPythonThreads(__u32 index, struct NoteLoop* loop) {
  (void)index;
  struct NoteTaker* taker = loop->taker;
  struct PythonWalk* walk = PythonWalkOf(taker);
  if (walk->thread == 0) {
    if (walk->interpreter == 0) return 1;
    const struct PythonLayout* layout = PythonLayoutOf(taker);
    walk->thread = ReadWord(taker, walk->interpreter + layout->interpreter_threads);
    walk->interpreter = ReadWord(taker, walk->interpreter + layout->interpreter_next);
  }
  walk->frame = InnermostFrameOf(taker, walk->thread);
  walk->thread = walk->view.words[kPyThreadNext / 8];
  return walk->frame != 0;
}

// Sets `frame`, by the cheapest way that works.
NOTES_INLINE void FindInnermostFrame(struct NoteTaker* taker) {
  const struct PythonLayout* layout = PythonLayoutOf(taker);
  struct PythonWalk* walk = PythonWalkOf(taker);
  if (layout->state_slot != 0) {
    const __u64 own = ReadWord(taker, taker->thread.thread_pointer + layout->state_slot);
    walk->frame = InnermostFrameOf(taker, own);
    if (walk->frame != 0) return;
  }
  if (ViewObject(taker, layout->gil, kPyGilLocked + 8) &&
      (__u32)PyWordAt(&walk->view, kPyGilLocked) == 1) {
    walk->frame = InnermostFrameOf(taker, PyWordAt(&walk->view, kPyGilHolder));
    if (walk->frame != 0) return;
  }
  if (!ViewObject(taker, layout->interpreters, 16)) return;
  // The slot has only one of a thread's states, and it may have one in each interpreter.
  if (layout->state_slot != 0 && walk->view.words[0] == walk->view.words[1]) return;
  walk->interpreter = walk->view.words[0];
  walk->thread = 0;
  REPEAT_STEP(taker, kMostPythonThreads, SearchPythonThreads);
}

// Leaves the digest in `view.words[0]`. It is an entry point so that it is verified only once.
NOTE_READER int DigestPythonText(struct NoteTaker* taker, __u64 address) {
  if (!taker) return 0;
  const struct PythonLayout* layout = PythonLayoutOf(taker);
  struct PyView* view = &PythonWalkOf(taker)->view;
  // A short one may lie just before a page that is not there.
  const int read = ViewObject(taker, address, sizeof *view) ||
                   (ViewObject(taker, address, kPyTextState + 8) &&
                    ViewObject(taker, address, PyShapeOf(layout, view).end));
  view->words[0] = read ? PyTextDigest(layout, view) : 0;
  return 0;
}

// Sets `fingerprint`. Zero if the code cannot be read.
NOTES_INLINE int FingerprintCode(struct NoteTaker* taker, __u64 code) {
  const struct PythonLayout* layout = PythonLayoutOf(taker);
  struct PythonWalk* walk = PythonWalkOf(taker);
  if (code == walk->code) return code != 0;
  if (!ViewObject(taker, code, kPyCodeViewBytes)) return 0;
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
    DigestPythonText(taker, file);
    walk->texts.file = file;
    walk->texts.file_digest = walk->view.words[0];
  }
  DigestPythonText(taker, walk->texts.name);
  walk->fingerprint = PyFingerprint(digest, walk->view.words[0], walk->texts.file_digest);
  return 1;
}

// Of the frame in view, in bytes.
NOTES_INLINE __u64 InstructionOffset(struct NoteTaker* taker, __u64 code) {
  const struct PythonLayout* layout = PythonLayoutOf(taker);
  const __u64 field = PyFieldAt(&PythonWalkOf(taker)->view, layout->frame_instruction);
  __s64 offset = (__s64)(field - code - layout->code_instructions);
  if (layout->minor <= 10) offset = (__s64)(__s32)field * (layout->minor == 10 ? 2 : 1);
  if (offset < 0) return 0;  // It is about to start.
  return offset < kPythonOffsetMask ? offset : (__s64)kPythonOffsetMask;
}

static inline long NotePythonFrame(__u32 index, struct NoteLoop* loop) {
  struct NoteTaker* taker = loop->taker;
  const struct PythonLayout* layout = PythonLayoutOf(taker);
  struct PythonWalk* walk = PythonWalkOf(taker);
  if (walk->frame == 0) return 1;
  if (taker->count >= kMostPythonNotes) {
    walk->status |= kPythonTooDeep;
    return 1;
  }
  if (walk->frame == walk->passed || !ViewObject(taker, walk->frame, layout->frame_size)) {
    walk->status |= kPythonUnreadable;
    return 1;
  }
  if ((index & (index - 1)) == 0) walk->passed = walk->frame;
  walk->frame = PyWordAt(&walk->view, layout->frame_previous);
  const __u8 role = PyFieldAt(&walk->view, layout->frame_role);
  if (layout->minor >= 12 && role >= kPyFirstStackOwner) return !AddNote(taker, kPythonEntry);

  // 3.14 has tags of its own in those bits.
  const __u64 code = PyWordAt(&walk->view, layout->frame_code) & ~(__u64)kPythonFlags;
  const __u64 offset = InstructionOffset(taker, code);
  if (!FingerprintCode(taker, code)) {
    walk->status |= kPythonUnreadable;
    return 1;
  }
  const int is_entry = layout->minor <= 10 || (layout->minor == 11 && role != 0);
  AddNote(taker, code | (is_entry ? kPythonEntry : 0) | (walk->is_body ? kPythonBody : 0));
  AddNote(taker, walk->fingerprint << kPythonOffsetBits | offset);
  if (walk->is_body) {
    AddNote(taker, walk->texts.name);
    AddNote(taker, walk->texts.file);
    AddNote(taker, walk->texts.first_line);
    AddNote(taker, walk->texts.code_digest);
    AddNote(taker, walk->texts.file_digest);
  }
  return 0;
}

NOTE_READER int ReadPythonFrames(struct NoteTaker* taker) {
#ifdef UNWIND_ARM64
  enum { kFirstArgument = 0 };
#else
  enum { kFirstArgument = 5 };
#endif
  if (!taker) return 0;
  struct PythonWalk* walk = PythonWalkOf(taker);
  const __u64 futex = taker->thread.registers[kFirstArgument];
  walk->status = IsInGil(PythonLayoutOf(taker), futex) ? kPythonAtGil : 0;
  walk->frame = walk->code = walk->texts.file = walk->texts.file_digest = 0;
  walk->cframe = walk->passed = 0;
  FindInnermostFrame(taker);
  const __u32 first_note = taker->count;
  REPEAT_STEP(taker, kMostNotes, NotePythonFrame);
  if (walk->status & kPythonUnreadable && walk->cframe != 0) {
    // A call of the loop publishes its _PyCFrame before it has linked its frames. The word after
    // the frame leads to the caller's.
    const __u64 offset = PythonLayoutOf(taker)->cframe_frame;
    walk->frame = ReadWord(taker, ReadWord(taker, walk->cframe + offset + 8) + offset);
    if (walk->frame != 0) walk->status &= ~(__u64)kPythonUnreadable;
    walk->passed = 0;
    taker->count = first_note;
    REPEAT_STEP(taker, kMostNotes, NotePythonFrame);
  }
  return AddNote(taker, walk->status);
}
