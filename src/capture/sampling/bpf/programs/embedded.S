// Carries the compiled BPF programs inside the binary.
  .section .rodata
  .balign 8
  .global pilotlight_bpf_start, pilotlight_bpf_end
pilotlight_bpf_start:
  .incbin BPF_OBJECT
pilotlight_bpf_end:
  .section .word.GNU-stack, "", %progbits
