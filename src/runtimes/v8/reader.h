#pragma once

// Follows V8's chain of frame pointers and records which function each frame is of. The frame
// itself names a closure, which the garbage collector may have moved a millisecond later.

#include "runtimes/reader.h"

enum V8FrameKind {
  kV8Other,        // Not a frame of JavaScript.
  kV8Compiled,     // `detail` is the V8CodeHash at its address.
  kV8Interpreted,  // `detail` is the offset from its tagged bytecode array.
  kV8Wasm,         // In place of a function, it has its module's instance.
  kV8Regexp,
  // Interrupted code, which may have no frame, and its likeliest function. The next raw frame
  // describes the frame that the frame pointer is at, with the return address on top of the stack,
  // or zero.
  kV8Leaf,
  kV8Full,  // There was no room for the rest.
};

// A raw frame is three words: kind and address, the tagged SharedFunctionInfo, stamp and detail. A
// compiled frame gets none if one nearer to the leaf has the same address.
enum { kV8FrameWords = 3, kV8KindShift = 56 };

// What V8 has pushed around a frame pointer.
struct V8Frame {
  __u64 bytecode_offset;  // A small integer. This and the next are only in unoptimised frames.
  __u64 bytecode;
  __u64 argument_count;
  __u64 closure;
  __u64 context_or_marker;
  __u64 caller_fp;
  __u64 return_address;
};

enum {
  kV8BelowFp = 40,
  kV8ClosureBelowFp = 16,
// In an entry frame: where JavaScript last called out to C++. Then the registers in which a
// function is given its closure and its code.
#ifdef UNWIND_ARM64
  kV8OuterExitBelowFp = 24,
  kV8ClosureRegister = 1,
  kV8CodeRegister = 2,
#else
  kV8OuterExitBelowFp = 64,
  kV8ClosureRegister = 5,
  kV8CodeRegister = 2,
#endif
  kV8CodeBefore = 7,  // V8CodeBytes start this far before a frame's address.
  kV8RecentAddresses = 32,
};

// For a return address, `before` ends in the call.
struct V8CodeBytes {
  __u64 before;
  __u64 after;
};

// Offsets count from the start of an object.
struct V8ReaderLayout {
  __u32 closure_shared;
  __u32 shared_script;
  __u32 shared_ids;  // The function's number in its script, and then one in its isolate.
  __u32 script_id;   // Zero if the latter exists.
  __u32 entry_marker;
  __u32 construct_entry_marker;
  __u32 wasm_marker;
  __u32 regexp_marker;
  __u32 bytecode_register;
  __u32 offset_register;
};

READER_INLINE int V8IsObject(__u64 word) {
  return (word & 7) == 1 && word >> 47 == 0 && word > 4096;
}

READER_INLINE int V8IsSmallInteger(__u64 word) { return (__u32)word == 0; }

// `pushed` is how much of the frame is built: the bytes from the stack pointer to the frame's.
READER_INLINE int V8IsJavaScript(const struct V8Frame* frame, __u64 pushed) {
  return pushed >= kV8ClosureBelowFp && V8IsObject(frame->context_or_marker) &&
         V8IsObject(frame->closure);
}

READER_INLINE int V8LooksInterpreted(const struct V8Frame* frame, __u64 pushed) {
  return pushed >= kV8BelowFp && V8IsObject(frame->bytecode) &&
         V8IsSmallInteger(frame->bytecode_offset);
}

// For a frame that is not of JavaScript.
READER_INLINE enum V8FrameKind V8KindOfMarker(const struct V8ReaderLayout* layout,
                                              const struct V8Frame* frame, __u64 pushed) {
  if (pushed == 0) return kV8Other;
  if (frame->context_or_marker == layout->wasm_marker) return kV8Wasm;
  return frame->context_or_marker == layout->regexp_marker ? kV8Regexp : kV8Other;
}

#ifdef UNWIND_ARM64

// ldur x20, [x29, -32]; ldursw x19, [x29, -36]
READER_INLINE int V8ReturnsToInterpreter(const struct V8CodeBytes* code) {
  return code->after == 0xb89dc3b3f85e03b4;
}

// bl or blr.
READER_INLINE int V8FollowsCall(const struct V8CodeBytes* code) {
  return code->before >> 58 == 0x25 || (code->before >> 32 & 0xfffffc1f) == 0xd63f0000;
}

#else

// No symbol says where the interpreter is, but it alone goes on after its call like this:
// mov -0x20(%rbp),%r12; mov -0x24(%rbp),%r9d
READER_INLINE int V8ReturnsToInterpreter(const struct V8CodeBytes* code) {
  return code->after == 0xdc4d8b44e0658b4c;
}

// V8 calls by e8 rel32, or by ff /2 with a register and no, a short or a long displacement.
READER_INLINE int V8FollowsCall(const struct V8CodeBytes* code) {
  const __u64 bytes = code->before;
  return (bytes >> 24 & 0xff) == 0xe8 || (bytes >> 48 & 0xf8ff) == 0xd0ff ||
         (bytes >> 40 & 0xf8ff) == 0x50ff || (bytes >> 16 & 0xf8ff) == 0x90ff;
}

#endif

// Tells code apart from what is put at its address later. Never zero.
READER_INLINE __u32 V8CodeHash(const struct V8CodeBytes* code) {
  const __u64 odd = 0x9e3779b97f4a7c15;
  const __u64 mixed = code->before * odd;
  return (mixed ^ mixed >> 32 ^ code->after) * odd >> 32 | 1;
}

// Tells a SharedFunctionInfo apart from what is put at its address later.
READER_INLINE __u32 V8Stamp(const struct V8ReaderLayout* layout, __u64 ids, __u64 script_id) {
  if (layout->script_id == 0) return ids >> 32;
  return (__u32)(script_id >> 32) * 0x9e3779b1 + (__u32)ids;
}

// What was last read in this sample. Neighbouring frames mostly share it, and a read costs more
// than all else that is done for a frame.
struct V8Remembered {
  __u64 closure, shared, stamp;
  __u64 script, script_id;
  __u64 interpreter;  // The address of its frames.
};

// The reader's state, in ReaderContext::memory.
struct V8Cursor {
  struct TablelessFrame at;
  struct V8Frame frame;
  struct V8CodeBytes code;
  __u64 top[2];
  __u64 shared;
  __u64 stamp;
  struct V8Remembered last;
  __u64 recent[kV8RecentAddresses];  // Of compiled frames that have been emitted.
};

READER_INLINE struct V8Cursor* V8CursorOf(struct ReaderContext* context) {
  return (struct V8Cursor*)context->memory;
}

READER_INLINE const struct V8ReaderLayout* V8LayoutOf(const struct ReaderContext* context) {
  return (const struct V8ReaderLayout*)context->layout;
}

READER_INLINE void V8EmitFrame(struct ReaderContext* context, __u64 kind, __u64 address,
                               __u32 detail) {
  const struct V8Cursor* cursor = V8CursorOf(context);
  EmitWord(context, kind << kV8KindShift | (address & ((1ULL << kV8KindShift) - 1)));
  EmitWord(context, cursor->shared);
  EmitWord(context, cursor->stamp << 32 | detail);
}

// The V8CodeHash, or zero with the bytes cleared.
READER_INLINE __u32 V8ReadCode(struct ReaderContext* context, __u64 address) {
  struct V8CodeBytes* code = &V8CursorOf(context)->code;
  if (ReadProcess(context, code, sizeof *code, address - kV8CodeBefore)) return V8CodeHash(code);
  code->before = code->after = 0;
  return 0;
}

READER_INLINE __u64 V8ScriptId(struct ReaderContext* context, __u64 shared) {
  struct V8Remembered* last = &V8CursorOf(context)->last;
  const struct V8ReaderLayout* layout = V8LayoutOf(context);
  if (layout->script_id == 0) return 0;
  const __u64 script = ReadWord(context, shared - 1 + layout->shared_script);
  if (script != last->script) {
    last->script = script;
    last->script_id = V8IsObject(script) ? ReadWord(context, script - 1 + layout->script_id) : 0;
  }
  return last->script_id;
}

// Leaves `shared` zero if it cannot be read.
READER_INLINE void V8ReadFunction(struct ReaderContext* context, __u64 closure) {
  struct V8Cursor* cursor = V8CursorOf(context);
  struct V8Remembered* last = &cursor->last;
  const struct V8ReaderLayout* layout = V8LayoutOf(context);
  if (closure != last->closure) {
    last->closure = closure;
    last->shared = last->stamp = 0;
    const __u64 shared =
        V8IsObject(closure) ? ReadWord(context, closure - 1 + layout->closure_shared) : 0;
    if (V8IsObject(shared)) {
      const __u64 ids = ReadWord(context, shared - 1 + layout->shared_ids);
      last->shared = shared;
      last->stamp = V8Stamp(layout, ids, V8ScriptId(context, shared));
    }
  }
  cursor->shared = last->shared;
  cursor->stamp = last->stamp;
}

// A bytecode handler keeps the offset in a register, and stores it only before a call.
READER_INLINE __u32 V8OffsetInLeaf(struct ReaderContext* context) {
  const struct V8Cursor* cursor = V8CursorOf(context);
  const struct V8ReaderLayout* layout = V8LayoutOf(context);
  const __u64* registers = context->thread.registers;
  const __u64 offset = registers[layout->offset_register % kRegisterCount];
  const __u64 bytecode = registers[layout->bytecode_register % kRegisterCount];
  const int is_live = context->thread.pc == cursor->at.address &&
                      bytecode == cursor->frame.bytecode && offset >> 24 == 0;
  return is_live ? offset : cursor->frame.bytecode_offset >> 32;
}

// Zero unless the function has just been called.
READER_INLINE __u64 V8EnteredClosure(struct ReaderContext* context) {
  enum { kLongestPrologue = 64 };
  const __u64 address = V8CursorOf(context)->at.address;
  const __u64* registers = context->thread.registers;
  const int has_entered =
      context->thread.pc == address && address - registers[kV8CodeRegister] < kLongestPrologue;
  return has_entered && V8IsObject(registers[kV8ClosureRegister]) ? registers[kV8ClosureRegister]
                                                                  : 0;
}

READER_INLINE void V8EmitLeaf(struct ReaderContext* context) {
  struct V8Cursor* cursor = V8CursorOf(context);
  const __u64 pushed = cursor->at.fp - cursor->at.sp;
  const int is_javascript = V8IsJavaScript(&cursor->frame, pushed);
  const __u64 enclosing = is_javascript ? cursor->frame.closure : 0;
  const __u64 entered = V8EnteredClosure(context);
  V8ReadFunction(context, entered != 0 ? entered : enclosing);
  V8EmitFrame(context, kV8Leaf, cursor->at.address, V8ReadCode(context, cursor->at.address));
  if (entered != 0) V8ReadFunction(context, enclosing);
  if (!is_javascript) {
    const enum V8FrameKind kind = V8KindOfMarker(V8LayoutOf(context), &cursor->frame, pushed);
    if (kind == kV8Wasm) cursor->shared = cursor->frame.closure;
    V8EmitFrame(context, kind, 0, 0);
    return;
  }
  __u64 caller = 0;
#ifdef UNWIND_ARM64
  if (context->thread.pc == cursor->at.address) caller = context->thread.registers[30] - 1;
#else
  // Code without a frame has its return address on top, or has just pushed the frame pointer.
  if (ReadProcess(context, cursor->top, sizeof cursor->top, cursor->at.sp)) {
    caller = (cursor->top[0] == cursor->at.fp ? cursor->top[1] : cursor->top[0]) - 1;
  }
#endif
  const __u32 hash =
      caller >> 47 == 0 && (__u32)(caller + 1) != 0 ? V8ReadCode(context, caller) : 0;
  const int is_call = hash != 0 && V8FollowsCall(&cursor->code);
  if (is_call ? V8ReturnsToInterpreter(&cursor->code)
              : V8LooksInterpreted(&cursor->frame, pushed)) {
    V8EmitFrame(context, kV8Interpreted, is_call ? caller : 0, V8OffsetInLeaf(context));
  } else {
    V8EmitFrame(context, kV8Compiled, is_call ? caller : 0, is_call ? hash : 0);
  }
}

READER_INLINE void V8EmitCaller(struct ReaderContext* context) {
  struct V8Cursor* cursor = V8CursorOf(context);
  const __u64 address = cursor->at.address;
  const __u64 pushed = cursor->at.fp - cursor->at.sp;
  if (!V8IsJavaScript(&cursor->frame, pushed)) {
    const enum V8FrameKind kind = V8KindOfMarker(V8LayoutOf(context), &cursor->frame, pushed);
    if (kind == kV8Wasm) cursor->shared = cursor->frame.closure;
    if (kind != kV8Other) V8EmitFrame(context, kind, address, 0);
    return;
  }
  __u64* recent = &cursor->recent[(address ^ address >> 5 ^ address >> 10) % kV8RecentAddresses];
  if (*recent == address) return;
  V8ReadFunction(context, cursor->frame.closure);
  const int is_known = address == cursor->last.interpreter;
  const __u32 hash = is_known ? 0 : V8ReadCode(context, address);
  if (is_known || V8ReturnsToInterpreter(&cursor->code)) {
    cursor->last.interpreter = address;
    V8EmitFrame(context, kV8Interpreted, address, cursor->frame.bytecode_offset >> 32);
  } else {
    V8EmitFrame(context, kV8Compiled, address, hash);
    *recent = address;
  }
}

LOOP_BODY(V8Step, ReaderContext, context) {
  struct V8Cursor* cursor = V8CursorOf(context);
  const struct V8ReaderLayout* layout = V8LayoutOf(context);
  const __u64 largest_frame = 1 << 20;
  const __u64 fp = cursor->at.fp;
  if (fp % 8 != 0 || fp - cursor->at.sp > largest_frame) return 1;
  if (!ReadProcess(context, &cursor->frame, sizeof cursor->frame, fp - kV8BelowFp)) return 1;
  cursor->shared = cursor->stamp = 0;
  if (context->count + 3 * kV8FrameWords > kMaxOutputWords) {
    if (context->count + kV8FrameWords <= kMaxOutputWords) V8EmitFrame(context, kV8Full, 0, 0);
    return 1;
  }
  if (cursor->at.origin == kFrameInterrupted) {
    V8EmitLeaf(context);
  } else {
    V8EmitCaller(context);
  }

  // The C++ that called into JavaScript need not keep frame pointers, so it is jumped over.
  const __u64 marker = cursor->frame.context_or_marker;
  const int is_entry =
      (marker == layout->entry_marker || marker == layout->construct_entry_marker) &&
      fp - cursor->at.sp >= kV8OuterExitBelowFp;
  const __u64 outer_exit = is_entry ? ReadWord(context, fp - kV8OuterExitBelowFp) : 0;
  cursor->at.address = cursor->frame.return_address - 1;
  cursor->at.sp = fp + 16;
  cursor->at.fp = cursor->frame.caller_fp;
  cursor->at.origin = kFrameCalled;
  if (outer_exit > fp && outer_exit - fp < 8 * largest_frame) {
    cursor->at.sp = cursor->at.fp = outer_exit;
  }
  return 0;
}

READER_ENTRY int ReadV8(struct ReaderContext* context) {
  if (!context || context->first_tableless.address == 0) return 0;
  struct V8Cursor* cursor = V8CursorOf(context);
  cursor->at = context->first_tableless;
  __builtin_memset(&cursor->last, 0, sizeof cursor->last);
  __builtin_memset(cursor->recent, 0, sizeof cursor->recent);
  REPEAT(V8Step, context, kMaxUserFrames);
  return 0;
}
