// All the BPF programs, as one object that shares its maps. User space loads those it needs.

#include "capture/sampling/bpf/programs/allocator.h"
#include "capture/sampling/bpf/programs/cpu.h"
#include "capture/sampling/bpf/programs/disk.h"
#include "capture/sampling/bpf/programs/heap.h"
#include "capture/sampling/bpf/programs/kernel_code.h"
#include "capture/sampling/bpf/programs/locks.h"
#include "capture/sampling/bpf/programs/look.h"
#include "capture/sampling/bpf/programs/oom.h"
#include "capture/sampling/bpf/programs/tlabs.h"
#include "capture/sampling/bpf/programs/totals.h"

// The kernel lets only GPL-compatible programs read user memory and stacks.
char program_license[] SEC("license") = "Dual MIT/GPL";
