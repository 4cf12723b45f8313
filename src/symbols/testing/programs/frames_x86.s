# Frames that are awkward to describe. A label stands where a test asks for the rule.

.macro function name
  .globl \name
  .type \name, @function
  .p2align 4
\name:
.endm

.text

function loaded
  .cfi_startproc
  .cfi_escape 0x0f, 5, 0x77, 40, 0x06, 0x23, 8  # CFA = *(rsp + 40) + 8
  nop
indexed:
  .cfi_escape 0x0f, 10, 0x77, 8, 0x79, 0, 0x38, 0x1e, 0x22, 0x06, 0x23, 8  # *(rsp + 8 + r9 * 8) + 8
  nop
realigned:
  .cfi_escape 0x0f, 3, 0x76, 0x78, 0x06  # CFA = *(rbp - 8)
  .cfi_escape 0x10, 6, 2, 0x76, 0        # rbp is at rbp
  .cfi_escape 0x10, 3, 2, 0x76, 0x70     # rbx is at rbp - 16
  nop
masked:
  .cfi_escape 0x0f, 5, 0x77, 0, 0x09, 0xe0, 0x1a  # CFA = rsp & -32
  ret
  .cfi_endproc

function popping
  .cfi_startproc
  push %rbx
  .cfi_adjust_cfa_offset 8
  .cfi_offset rbx, -16
pushed:
  pop %rbx
  .cfi_adjust_cfa_offset -8
popped:
  ret
  .cfi_endproc

function leaf
  .cfi_startproc
  mov %rbx, -8(%rsp)
  .cfi_offset rbx, -16
in_red_zone:
  ret
  .cfi_endproc

function hiding
  .cfi_startproc
  push %rbx
after_hidden_push:
  pop %rbx
  ret
  .cfi_endproc

function starting_context
  .cfi_startproc
  mov %rbx, %rsp
  hlt
  .cfi_endproc

# The rest has no CFI.

function forking
  pop %rdx
returns_by_register:
  syscall
  push %rdx
  ret

function cloning
  syscall
  test %eax, %eax
  jnz in_parent
  xor %ebp, %ebp
  pop %rdi
in_child:
  call *%r9
  hlt
in_parent:
  ret

function failing
  sub $24, %rsp
  call *%rax
after_last_call:  # A function without a symbol, which `failing` must not run on into.
  push %rbx
in_next_function:
  call *%rax
  pop %rbx
  ret

function allocating
  push %rbp
  mov %rsp, %rbp
  sub %rdi, %rsp
after_alloca:
  leave
  ret

function contradicting
  test %edi, %edi
  jz 1f
  push %rax
1:
  ret

  nop
function restoring
  mov $15, %rax
  syscall
