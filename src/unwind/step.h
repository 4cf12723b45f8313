#pragma once

// The one step function: from a frame to its caller. Plain C, compiled for BPF and for user space.
// The includer defines UnwindMemory and UnwindRead.

#include "unwind/rule.h"
#include "unwind/state.h"

#define UNWIND_INLINE static inline __attribute__((always_inline))

struct UnwindMemory;

// Reads one word of the walked process. Zero if it cannot be read.
UNWIND_INLINE int UnwindRead(struct UnwindMemory* memory, __u64 address, __u64* word);

enum StepResult { kStepMoved, kStepRoot, kStepNoRule, kStepUnreadable };

// Zero if the register's value is unknown in this frame.
UNWIND_INLINE __u64 RegisterValue(const struct UnwindState* state, __u8 number) {
  if (number == kRegisterSp) return state->sp;
  if (number == kRegisterFp) return state->fp;
  if (number == kRegisterBx) return state->bx;
  return state->origin == kFrameInterrupted ? state->registers[number % kRegisterCount] : 0;
}

// Assembly can base its frame on a scratch register and call a helper that leaves it alone, as
// OpenSSL's AES does. No callee saves such a register, so it is either still there or lost for
// good.
UNWIND_INLINE __u64 FrameBase(const struct UnwindState* state, __u8 number) {
#ifdef UNWIND_ARM64
  const int is_scratch = number < 18;
#else
  const int is_scratch = number < 12 && (0xf37 >> number & 1);  // Not rbx, rbp and rsp.
#endif
  return is_scratch ? state->registers[number % kRegisterCount] : RegisterValue(state, number);
}

UNWIND_INLINE enum StepResult ReturnTo(struct UnwindState* state, __u64 pc, __u64 sp) {
#ifdef UNWIND_ARM64
  pc &= (1ULL << 48) - 1;  // Pointer authentication signs return addresses in the top bits.
#endif
  if (pc == 0) return kStepRoot;  // How thread and coroutine libraries end a stack.
  state->pc = pc;
  state->sp = sp;
  state->origin = kFrameCalled;
  return kStepMoved;
}

// Reads what the frame saved, lowest address first, so that no stack page is needed twice.
UNWIND_INLINE enum StepResult LeaveFrame(struct UnwindState* state, const struct UnwindRule* rule,
                                         __u64 cfa, struct UnwindMemory* memory) {
  const __u64 slots = rule->flags & kUnwindFarSlots ? cfa + 256 * rule->cfa_addend : cfa;
  __u64 bx = rule->flags & kUnwindBxLost ? 0 : state->bx;
  __u64 fp = rule->flags & kUnwindFpLost ? 0 : state->fp;
  __u64 pc = 0;
  // Most callers never need these two, so failing to read them only makes them unknown.
  if (rule->bx_offset != 0 || rule->flags & kUnwindBxFromFp) {
    const __u64 base = rule->flags & kUnwindBxFromFp ? state->fp : cfa;
    if (!UnwindRead(memory, base + rule->bx_offset, &bx)) bx = 0;
  }
  if (rule->fp_offset != 0 || rule->flags & kUnwindFpFromFp) {
    const __u64 base = rule->flags & kUnwindFpFromFp ? state->fp : slots;
    if (!UnwindRead(memory, base + rule->fp_offset, &fp)) fp = 0;
  }
  if (rule->flags & kUnwindReturnInRegister) {
    pc = RegisterValue(state, rule->other_register);
    if (pc == 0) return kStepNoRule;
  } else if (!UnwindRead(memory, slots + rule->return_offset, &pc)) {
    return kStepUnreadable;
  }
  if (pc == state->pc && cfa == state->sp) return kStepNoRule;
  state->bx = bx;
  state->fp = fp;
  return ReturnTo(state, pc, cfa);
}

// What `bx` is after a step by the frame pointer. On arm64 a frame record may lie anywhere in its
// frame, so that step gives only a lower bound of sp, and the caller's own record is a better base.
#ifdef UNWIND_ARM64
enum { kAfterFramePointer = 1 };
#else
enum { kAfterFramePointer = 0 };
#endif

UNWIND_INLINE enum StepResult StepByCfa(struct UnwindState* state, const struct UnwindRule* rule,
                                        struct UnwindMemory* memory) {
  __u64 cfa = FrameBase(state, rule->cfa_register);
  if (cfa == 0) return kStepNoRule;
  cfa += rule->cfa_offset;
#ifdef UNWIND_ARM64
  const __u64 from_record = state->fp - rule->fp_offset;
  if (state->bx == kAfterFramePointer && rule->kind == kUnwindOffset && rule->fp_offset != 0 &&
      rule->flags == 0 && from_record - cfa < 1 << 20) {
    cfa = from_record;
  }
  state->bx = 0;
#endif
  if (rule->kind == kUnwindPlt) {
    if ((state->pc & 15) >= (__u64)rule->cfa_addend) cfa += 8;
  } else if (rule->kind == kUnwindLoad || rule->kind == kUnwindLoadIndexed) {
    if (rule->kind == kUnwindLoadIndexed) {
      if (state->origin != kFrameInterrupted) return kStepNoRule;
      cfa += 8 * RegisterValue(state, rule->other_register);
    }
    if (!UnwindRead(memory, cfa, &cfa)) return kStepUnreadable;
    cfa += rule->cfa_addend;
  }
  return LeaveFrame(state, rule, cfa, memory);
}

// For code without a table. Such code may use the register for anything, so it must at least look
// like a frame on this stack; the walker then checks that the return address is in code.
UNWIND_INLINE enum StepResult StepByFramePointer(struct UnwindState* state,
                                                 struct UnwindMemory* memory) {
  const __u64 largest_frame = 1 << 20;
  const __u64 frame = state->fp;
  __u64 fp = 0;
  __u64 pc = 0;
  if (frame % 8 != 0 || frame - state->sp > largest_frame) return kStepNoRule;
  if (!UnwindRead(memory, frame, &fp) || !UnwindRead(memory, frame + 8, &pc)) return kStepNoRule;
  if (pc == 0) return kStepNoRule;
  state->fp = fp;
  state->bx = kAfterFramePointer;
  return ReturnTo(state, pc, frame + 16);
}

// The layouts are those of the kernel's struct rt_sigframe.
UNWIND_INLINE enum StepResult StepOverSignal(struct UnwindState* state,
                                             struct UnwindMemory* memory) {
#ifdef UNWIND_ARM64
  enum { kContext = 312, kSaved = 32 };
#else
  enum { kContext = 40, kSaved = 16 };
  // A nibble each for r8 to r15, rdi, rsi, rbp, rbx, rdx, rax, rcx and rsp.
  const __u64 dwarf_numbers = 0x72013645fedcba98;
#endif
  const __u64 context = state->sp + kContext;
  __u64 word = 0;
  for (__u64 slot = 0; slot < kSaved; ++slot) {
    if (!UnwindRead(memory, context + 8 * slot, &word)) return kStepUnreadable;
#ifdef UNWIND_ARM64
    state->registers[slot] = word;
#else
    state->registers[(dwarf_numbers >> 4 * slot) & 15] = word;
#endif
  }
  if (!UnwindRead(memory, context + 8 * kSaved, &word)) return kStepUnreadable;
  BeginFrameAt(state, word);
  return kStepMoved;
}

// Offsets in the Go runtime's g and m, from 1.18 on. Its gobuf lost a word in 1.25, which moved
// what follows one.
enum {
  kGoStackLow = 0,
  kGoStackHigh = 8,
  kGoThread = 48,
  kGoSavedSp = 56,
  kGoSavedPc = 64,
  kGoSavedFp = 96,
  kGoSystemGoroutine = 0,
  kGoCurrentGoroutine = 184,
};

// The m that `goroutine` runs on, or zero if it is no goroutine.
UNWIND_INLINE __u64 GoThreadOf(struct UnwindMemory* memory, __u64 goroutine) {
  __u64 thread = 0;
  __u64 word = 0;
  if (!UnwindRead(memory, goroutine + kGoThread, &thread)) return 0;
  if (!UnwindRead(memory, thread + kGoSystemGoroutine, &word)) return 0;
  return UnwindRead(memory, word + kGoThread, &word) && word == thread ? thread : 0;
}

// cgocallback has a frame of the same size on each stack. The goroutine's returns to where it
// called C, and the system stack's to that C. This moves from the first to the second.
UNWIND_INLINE int MoveToSystemStack(struct UnwindState* state, const struct UnwindRule* rule,
                                    __u64 thread, struct UnwindMemory* memory) {
  __u64 sp = state->system_sp;
  if (sp == 0 && (!UnwindRead(memory, thread + kGoSystemGoroutine, &sp) ||
                  !UnwindRead(memory, sp + kGoSavedSp, &sp))) {
    return 0;
  }
  state->goroutine_sp = state->sp + rule->cfa_offset;
  state->sp = sp;
  state->system_sp = 1;  // Unreadable.
#ifndef UNWIND_ARM64
  if (!UnwindRead(memory, sp, &state->system_sp)) return 0;
#endif
  return UnwindRead(memory, state->goroutine_sp + rule->return_offset, &state->goroutine_pc);
}

UNWIND_INLINE enum StepResult StepAcrossGoStacks(struct UnwindState* state,
                                                 const struct UnwindRule* rule,
                                                 struct UnwindMemory* memory) {
  if (rule->kind == kUnwindGoSwitch && state->goroutine_sp != 0) {
    state->pc = state->goroutine_pc;
    state->sp = state->goroutine_sp;
    state->fp = state->goroutine_sp = 0;
    state->origin = kFrameResumed;
    return kStepMoved;
  }
  // Go keeps the running goroutine in a register. C code does not, but thread-local storage has it:
  // at the offset in `cfa_addend`, or else in the last word.
  __u64 goroutine = state->registers[kRegisterGoroutine];
  __u64 thread = GoThreadOf(memory, goroutine);
  const __s64 slot =
      rule->cfa_addend < 0 && !(rule->flags & kUnwindFarSlots) ? rule->cfa_addend : -8;
  if (thread == 0 && UnwindRead(memory, state->thread_pointer + slot, &goroutine)) {
    thread = GoThreadOf(memory, goroutine);
  }
  if (thread == 0) return kStepUnreadable;

  __u64 word = 0;
  __u64 shift = 0;
  for (; shift <= 8; shift += 8) {
    if (!UnwindRead(memory, thread + kGoCurrentGoroutine + shift, &goroutine)) return kStepNoRule;
    if (goroutine != 0 && UnwindRead(memory, goroutine + kGoThread, &word) && word == thread) break;
  }
  // The scheduler is running, on behalf of no goroutine.
  if (shift > 8) return rule->kind == kUnwindGoSwitch ? kStepRoot : kStepNoRule;

  __u64 low = 0;
  __u64 high = 0;
  if (!UnwindRead(memory, goroutine + kGoStackLow, &low) ||
      !UnwindRead(memory, goroutine + kGoStackHigh, &high)) {
    return kStepUnreadable;
  }
  const int is_in_goroutine = low <= state->sp && state->sp < high;
  if (is_in_goroutine && rule->kind == kUnwindGoCallback &&
      !MoveToSystemStack(state, rule, thread, memory)) {
    return kStepUnreadable;
  }
  // A switch is on the goroutine's stack just before and after.
  if (is_in_goroutine || rule->kind == kUnwindGoCallback) {
    return rule->cfa_offset > 0 ? LeaveFrame(state, rule, state->sp + rule->cfa_offset, memory)
                                : kStepNoRule;
  }
  if (!UnwindRead(memory, goroutine + kGoSavedSp, &word) || word < low || word >= high) {
    return kStepNoRule;
  }
  state->sp = word;
  state->origin = kFrameResumed;
  return UnwindRead(memory, goroutine + kGoSavedPc, &state->pc) &&
                 UnwindRead(memory, goroutine + kGoSavedFp + shift, &state->fp)
             ? kStepMoved
             : kStepUnreadable;
}

// `rule` is the one at FrameAddress(state). Only after kStepMoved does `state` mean anything.
UNWIND_INLINE enum StepResult UnwindStep(struct UnwindState* state, const struct UnwindRule* rule,
                                         struct UnwindMemory* memory) {
  if (rule->kind >= kUnwindOffset && rule->kind <= kUnwindPlt) {
    return StepByCfa(state, rule, memory);
  }
  if (rule->kind == kUnwindRoot) return kStepRoot;
  if (rule->kind == kUnwindSignal) return StepOverSignal(state, memory);
  if (rule->kind == kUnwindGoSwitch || rule->kind == kUnwindGoCallback) {
    return StepAcrossGoStacks(state, rule, memory);
  }
  return StepByFramePointer(state, memory);
}

// What to record for the frame. A trampoline is returned to without having called.
UNWIND_INLINE __u64 RecordedAddress(const struct UnwindState* state,
                                    const struct UnwindRule* rule) {
  return rule->kind == kUnwindSignal || rule->flags & kUnwindEnteredByReturn ? state->pc
                                                                             : FrameAddress(state);
}
