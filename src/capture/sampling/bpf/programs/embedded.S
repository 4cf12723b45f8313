// Carries the compiled BPF programs inside the binary.
  .macro embed name, file
  .balign 8
  .global \name\()_start, \name\()_end
\name\()_start:
  .incbin "\file"
\name\()_end:
  .endm

  .section .rodata
  embed pilotlight_bpf, profiler.bpf.o
  embed pilotlight_basic_bpf, basic.bpf.o
  .section .note.GNU-stack, "", %progbits
