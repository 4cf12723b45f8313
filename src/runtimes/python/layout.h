#pragma once

// Where things are in one CPython process, and what its reader emits. Plain C.

#include "runtimes/reader.h"

// Offsets are in bytes. Zero stands for a field that the version lacks, where it says so.
struct PythonLayout {
  __u64 minor;         // The 11 of 3.11.
  __u64 interpreters;  // The address of the pointer to the newest; that to the main one follows.
  __u64 gil;           // The address of the main interpreter's.
  __u64 gil_size;
  __u64 modules;     // The address of the pointer to `sys.modules`.
  __u64 collecting;  // That of the collector's flag.
  __u64 state_slot;  // From a thread's pointer to its PyThreadState's address; zero if unknown.

  __u64 interpreter_next;
  __u64 interpreter_threads;

  __u64 thread_id;
  __u64 thread_frame;  // In 3.11 and 3.12 it leads to a _PyCFrame, which has the next.
  __u64 cframe_frame;

  __u64 frame_size;  // As far as we read it.
  __u64 frame_previous;
  __u64 frame_code;
  __u64 frame_instruction;  // An index up to 3.10, then a pointer.
  __u64 frame_role;         // Of one byte: `is_entry` in 3.11, then `owner`.
  __u64 frame_globals;
  __u64 frame_locals;  // The value stack follows them.

  __u64 code_flags;
  __u64 code_first_line;
  __u64 code_version;  // Or zero.
  __u64 code_file;
  __u64 code_name;  // The qualified one, where there is one.
  __u64 code_lines;
  __u64 code_instructions;  // Or zero.

  __u64 ascii_header;  // The size of what comes before a compact string's characters.
  __u64 unicode_header;

  // Zero but in a free-threaded build. Its objects have a longer header, and each is read from so
  // far in that the offsets above hold.
  __u64 header_growth;
  __u64 text_state_shift;
  __u64 code_copies;  // From 3.14 on, a thread can run its own copy of the instructions.
};

// Those that are the same in every version.
enum {
  kPyObjectType = 8,
  kPyObjectLength = 16,
  kPyThreadNext = 8,
  kPyTextState = 32,
  kPyBytesData = 32,
  kPyFrameCopy = 72,
  kPyGilHolder = 8,
  kPyGilLocked = 16,
};

// The output lists frames, innermost first, and ends with a word of PythonStatus.
//
// A frame's first word is the address of its code object, plus kPythonEntry if the frame is the
// outermost of one call of the evaluation loop. The second has the instruction's offset in bytes,
// and above it the code's fingerprint. A first word without an address has no second.
//
// The body of a module or class is freed as soon as it has run, but its name and file mostly live
// on. Its first word also has kPythonBody, and a PythonBody follows the second.
enum {
  kPythonEntry = 1,
  kPythonBody = 2,
  kPythonFlags = 7,
  kPythonOffsetBits = 24,
  kPythonOffsetMask = (1 << kPythonOffsetBits) - 1,
};

struct PythonBody {
  __u64 name;  // An address, as is `file`.
  __u64 file;
  __u64 first_line;
  __u64 code_digest;
  __u64 file_digest;
};

// With kPythonAtLock, this comes just before the status.
struct PythonLockWait {
  __u64 lock;  // The object, which may also be of another type that has a semaphore.
  __u64 type;
  __u64 globals;  // Of the innermost frame, as are the next.
  __u64 arguments[2];
};

enum PythonStatus {
  kPythonAtGil = 1,  // If the thread sleeps on a futex, that is part of the GIL.
  kPythonTooDeep = 2,
  kPythonUnreadable = 4,
  kPythonAtLock = 8,
  kPythonCollecting = 16,
};

READER_INLINE int IsInGil(const struct PythonLayout* layout, __u64 address) {
  return address - layout->gil < layout->gil_size;
}

// In bytes, given the frame's field `frame_instruction`.
READER_INLINE __u64 PyInstructionOffset(const struct PythonLayout* layout, __u64 field,
                                        __u64 code) {
  __s64 offset = (__s64)(field - code - layout->code_instructions);
  if (layout->minor <= 10) offset = (__s64)(__s32)field * (layout->minor == 10 ? 2 : 1);
  if (offset < 0) return 0;  // It is about to start.
  return offset < kPythonOffsetMask ? offset : (__s64)kPythonOffsetMask;
}

// The start of an object. Its fields are taken by offsets that the verifier knows nothing about.
enum { kPyViewWords = 24, kPyCodeViewBytes = 144 };

struct PyView {
  __u64 words[kPyViewWords];
};

READER_INLINE __u64 PyWordAt(const struct PyView* view, __u64 offset) {
  __u64 index = offset / 8;
  __asm__ volatile("" : "+r"(index));
  return index < kPyViewWords ? view->words[index] : 0;
}

// For the caller to narrow.
READER_INLINE __u64 PyFieldAt(const struct PyView* view, __u64 offset) {
  return PyWordAt(view, offset) >> offset % 8 * 8;
}
