// The shapes of the code that coroutines return to on arm64.

.macro context_trampoline name, first_instruction
  .p2align 6
\name:
  .cfi_startproc
  \first_instruction
  mov x0, x19
  cbnz x0, resume
  b resume
  .cfi_endproc
.endm

  .text
resume:
  .cfi_startproc
  ret
  .cfi_endproc

  context_trampoline after_nop, nop
  context_trampoline after_landing_pad, "hint #34"  // bti c

// It has no tables.
  adr x1, fcontext_finish
  str x1, [x0, #152]
  ret
fcontext_finish:
  mov x0, #0
  bl resume
