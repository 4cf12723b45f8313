// All the BPF programs, as one object that shares its maps. User space loads those it needs.

#include "capture/bpf/cpu.h"

// The kernel lets only GPL-compatible programs read user memory and stacks.
char program_license[] SEC("license") = "Dual MIT/GPL";
