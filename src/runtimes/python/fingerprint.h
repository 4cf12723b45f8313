#pragma once

// A code object may be freed, and its address reused, before user space gets to name it. So the
// reader emits a fingerprint, and a name counts only if it is read from an object with the same.
// Plain C.

#include "runtimes/python/layout.h"

READER_INLINE __u64 PyMix(__u64 hash, __u64 word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

// From 3.12 on each code object has one, until they run out. Otherwise zero.
READER_INLINE __u32 PyCodeSerial(const struct PythonLayout* layout, const struct PyView* code) {
  return layout->code_version != 0 ? (__u32)PyFieldAt(code, layout->code_version) : 0;
}

// Of a module or a class. Every function has the flag CO_OPTIMIZED.
READER_INLINE int PyIsBody(const struct PythonLayout* layout, const struct PyView* code) {
  return (PyFieldAt(code, layout->code_flags) & 1) == 0;
}

// Whether the fingerprint covers the characters of the name and the file. It must unless there is
// a serial number, since the allocator readily gives out their addresses again too.
READER_INLINE int PyNeedsTexts(const struct PythonLayout* layout, const struct PyView* code) {
  return PyCodeSerial(layout, code) == 0 || PyIsBody(layout, code);
}

// Of fields that never change while the object lives.
READER_INLINE __u64 PyCodeDigest(const struct PythonLayout* layout, const struct PyView* code) {
  __u64 hash = PyMix(PyWordAt(code, kPyObjectLength), PyCodeSerial(layout, code));
  hash = PyMix(hash, (__u32)PyFieldAt(code, layout->code_first_line));
  hash = PyMix(hash, PyWordAt(code, layout->code_file));
  hash = PyMix(hash, PyWordAt(code, layout->code_name));
  return PyMix(hash, PyWordAt(code, layout->code_lines));
}

struct PyTextShape {
  __u64 start;  // From the object's address, as is `end`. Both are zero unless it is compact.
  __u64 end;
  __u64 width;  // Of a character.
};

READER_INLINE struct PyTextShape PyShapeOf(const struct PythonLayout* layout,
                                           const struct PyView* text) {
  const __u64 state = PyWordAt(text, kPyTextState) >> layout->text_state_shift % 8;
  const __u64 width = state >> 2 & 7;
  const __u64 is_compact = state >> 5 & 1;
  const __u64 is_ascii = state >> 6 & 1;
  const __u64 start = is_compact * (is_ascii ? layout->ascii_header : layout->unicode_header);
  const __u64 size = is_compact * width * (__u32)PyWordAt(text, kPyObjectLength);
  const struct PyTextShape shape = {start, start + size, width};
  return shape;
}

// Of its length, and as many of its characters as are in view.
READER_INLINE __u64 PyTextDigest(const struct PythonLayout* layout, const struct PyView* text) {
  const struct PyTextShape shape = PyShapeOf(layout, text);
  __u64 hash = shape.end;
  for (__u64 index = 0; index < kPyViewWords; ++index) {
    // Without branches, which the verifier would have to follow in every combination.
    const __s64 left = (__s64)(shape.end - 8 * index);
    const __u64 is_text = (__u64)(((__s64)(shape.start - 8 * index - 1) & -left) >> 63);
    const __u64 excess = (__u64)((8 - left) & (left - 8) >> 63);
    hash = PyMix(hash, text->words[index] << (8 * excess & 63) & is_text);
  }
  return hash;
}

// The texts' digests are zero where they are not needed.
READER_INLINE __u64 PyFingerprint(__u64 code_digest, __u64 name_digest, __u64 file_digest) {
  return PyMix(PyMix(code_digest, name_digest), file_digest) >> kPythonOffsetBits;
}
