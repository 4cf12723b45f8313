#pragma once

// How to get from one frame to its caller. Plain C, shared by the BPF programs and user space.
//
// A walk carries the program counter, the stack pointer and two callee-saved registers that
// compilers base frames on: the frame pointer, and on x86-64 rbx, which the dynamic loader uses.
// Any other register is known only in a frame that was interrupted: the innermost one, or the one
// under a signal handler. The CFA is DWARF's canonical frame address: the caller's stack pointer.

#include <linux/types.h>

enum UnwindKind {
  kUnwindNone = 0,         // No table covers the address, or its rule cannot be expressed.
  kUnwindRoot = 1,         // The return address is undefined: the outermost frame.
  kUnwindOffset = 2,       // CFA = cfa_register + cfa_offset
  kUnwindLoad = 3,         // CFA = *(cfa_register + cfa_offset) + cfa_addend
  kUnwindLoadIndexed = 4,  // CFA = *(cfa_register + cfa_offset + 8 * other_register) + cfa_addend
  kUnwindPlt = 5,          // x86-64: CFA = sp + cfa_offset, plus 8 if (pc & 15) >= cfa_addend
  kUnwindSignal = 6,       // A signal's return trampoline: the kernel's signal frame is at sp.
  // Go has moved to the thread's system stack (systemstack, morestack, mcall, asmcgocall): the
  // walk goes on in the goroutine that called.
  kUnwindGoSwitch = 7,
  // C has called back into Go (cgocallback): the walk goes on in C, on the thread's system stack.
  kUnwindGoCallback = 8,
};

enum UnwindFlag {
  // The return address is in `other_register`, not on the stack: arm64's leaves, x86-64's vfork.
  kUnwindReturnInRegister = 1,
  // `fp_offset` counts from the frame pointer, not the CFA: GCC's realigned frames.
  kUnwindFpFromFp = 2,
  // The caller's frame pointer or rbx is somewhere that a rule cannot say.
  kUnwindFpLost = 4,
  kUnwindBxLost = 8,
  // `bx_offset` counts from the frame pointer, not the CFA.
  kUnwindBxFromFp = 16,
  // The row covers the byte before a function that is entered by returning to it, as makecontext's
  // trampoline is. The frame is named after that function, not the one before.
  kUnwindEnteredByReturn = 32,
  // The saved registers lie at the bottom of a frame of over 32 KiB, as on arm64: `return_offset`
  // and `fp_offset` count from CFA + 256 * cfa_addend.
  kUnwindFarSlots = 64,
};

// Registers go by their DWARF numbers. There is no padding, so rules compare and hash as bytes.
struct UnwindRule {
  __s32 cfa_offset;
  __s16 cfa_addend;
  __s16 return_offset;  // The return address is at CFA + this.
  __s16 fp_offset;      // The caller's frame pointer is at CFA + this; zero if it is unchanged.
  __s16 bx_offset;      // Likewise for rbx.
  __u8 kind;            // An UnwindKind.
  __u8 flags;           // UnwindFlags.
  __u8 cfa_register;
  __u8 other_register;
};
