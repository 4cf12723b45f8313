// All the BPF programs, as one object that shares its maps. User space loads those it needs.

#include "capture/bpf/cpu.h"
#include "capture/bpf/disk.h"
#include "capture/bpf/heap.h"
#include "capture/bpf/locks.h"
#include "capture/bpf/sweep.h"
#include "capture/bpf/totals.h"

// The kernel lets only GPL-compatible programs read user memory and stacks.
char program_license[] SEC("license") = "Dual MIT/GPL";
