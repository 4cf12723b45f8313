#pragma once

// Emits PHP's frames, as script_reader.h describes. Plain C.
//
// Without OPcache a request's functions are freed when it ends, and a closure's at any time, but
// their names stay readable for longer. So a frame is four words: the function's name, its class's,
// its file's, and its line above its first line. A name is the address of a zend_string, with a
// digest of its hash in the top bits, by which user space knows that it is still the same.

#include "runtimes/script_reader.h"

struct PhpLayout {
  __u64 current_frame;  // The address of the pointer to it.
  // Offsets in a zend_op_array. Its first line follows the file.
  __u64 instruction_count;
  __u64 instructions;
  __u64 file;
};

enum {
  kPhpFrameWords = 4,
  kPhpAddressBits = 48,
  kPhpFunctionWords = 23,
  kPhpInstructionBytes = 32,
  kPhpBuiltIn = 1,        // A zend_function's type.
  kPhpTopCall = 1 << 17,  // ZEND_CALL_TOP
#ifdef UNWIND_ARM64
  kPhpInstructionRegister = 28,
#else
  kPhpInstructionRegister = 15,
#endif
};

struct PhpFrame {  // The start of a zend_execute_data.
  __u64 instruction, call, result, function, self, call_info, previous;
};

struct PhpWalk {
  __u64 next;
  __u64 status;
  __u64 register_instruction;  // Zero past the innermost of the script's frames.
  __u64 scope, scope_name;     // The last that were met, and their words.
  __u64 file, file_name;
  struct PhpFrame frame;
  __u64 function[kPhpFunctionWords];
};

READER_INLINE __u64 PhpDigest(__u64 hash) { return hash * 0x9e3779b97f4a7c15 >> kPhpAddressBits; }

// A name that was never looked up has no hash yet. Its length and last bytes then stand in.
READER_INLINE __u64 PhpName(struct ReaderContext* context, __u64 string) {
  if (string == 0) return 0;
  __u64 mark = ReadWord(context, string + 8);
  if (mark == 0) {
    const __u64 size = ReadWord(context, string + 16);
    mark = size + ReadWord(context, string + 16 + size);
  }
  return string | PhpDigest(mark) << kPhpAddressBits;
}

READER_INLINE __u64 PhpField(const struct PhpWalk* walk, __u64 offset) {
  __u64 index = offset / 8;
  __asm__ volatile("" : "+r"(index));
  return index < kPhpFunctionWords ? walk->function[index] >> offset % 8 * 8 : 0;
}

// The running function keeps its place in a register, and saves it only before it may call.
READER_INLINE __u64 PhpLines(struct ReaderContext* context, struct PhpWalk* walk) {
  const struct PhpLayout* layout = (const struct PhpLayout*)context->layout;
  const __u64 start = PhpField(walk, layout->instructions);
  const __u64 size = (__u64)(__u32)PhpField(walk, layout->instruction_count) * kPhpInstructionBytes;
  const __u64 first_line = (__u32)PhpField(walk, layout->file + 8);
  __u64 at = walk->register_instruction - start;
  walk->register_instruction = 0;
  if (at >= size || at % kPhpInstructionBytes != 0) at = walk->frame.instruction - start;
  return (at < size ? ReadWord(context, start + at + 24) : first_line) << 32 | first_line;
}

LOOP_BODY(EmitPhpFrame, ReaderContext, context) {
  struct PhpWalk* walk = (struct PhpWalk*)context->memory;
  if (walk->next == 0) return 1;
  walk->status = kScriptTooDeep;
  if (context->count >= kMaxScriptWords || index >= kMaxScriptWords) return 1;
  walk->status = kScriptUnreadable;
  if (!ReadProcess(context, &walk->frame, sizeof walk->frame, walk->next)) return 1;
  walk->next = walk->frame.previous;
  walk->function[0] = kPhpBuiltIn;
  walk->function[1] = 0;
  // A built-in is smaller, and may lie just before a page that is not there.
  if (walk->frame.function != 0 &&
      !ReadProcess(context, walk->function, sizeof walk->function, walk->frame.function) &&
      !ReadProcess(context, walk->function, 24, walk->frame.function)) {
    return 1;
  }
  walk->status = 0;
  const int is_built_in = (__u8)walk->function[0] == kPhpBuiltIn;
  if (is_built_in && walk->function[1] == 0) return 0;  // It only links other frames.

  const int is_entry = !is_built_in && walk->frame.call_info & kPhpTopCall;
  EmitWord(context, PhpName(context, walk->function[1]) | (is_entry ? kScriptEntry : 0));
  if (walk->function[2] != walk->scope) {
    walk->scope = walk->function[2];
    walk->scope_name = walk->scope == 0 ? 0 : PhpName(context, ReadWord(context, walk->scope + 8));
  }
  EmitWord(context, walk->scope_name);
  const __u64 file = PhpField(walk, ((const struct PhpLayout*)context->layout)->file);
  if (!is_built_in && file != walk->file) {
    walk->file = file;
    walk->file_name = PhpName(context, file);
  }
  EmitWord(context, is_built_in ? 0 : walk->file_name);
  EmitWord(context, is_built_in ? 0 : PhpLines(context, walk));
  return 0;
}

READER_ENTRY int ReadPhpFrames(struct ReaderContext* context) {
  if (!context) return 0;
  struct PhpWalk* walk = (struct PhpWalk*)context->memory;
  walk->next = ReadWord(context, ((const struct PhpLayout*)context->layout)->current_frame);
  walk->status = walk->scope = walk->scope_name = walk->file = walk->file_name = 0;
  walk->register_instruction = context->thread.registers[kPhpInstructionRegister];
  REPEAT(EmitPhpFrame, context, kMaxOutputWords);
  return EmitWord(context, walk->status);
}
