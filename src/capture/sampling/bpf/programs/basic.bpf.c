// The programs for Linux 5.10 to 6.0, which lack what following waits and disks takes.

#define BASIC_BPF

#include "capture/sampling/bpf/programs/cpu.h"
#include "capture/sampling/bpf/programs/heap.h"
#include "capture/sampling/bpf/programs/kernel_code.h"
#include "capture/sampling/bpf/programs/oom.h"

char program_license[] SEC("license") = "Dual MIT/GPL";
