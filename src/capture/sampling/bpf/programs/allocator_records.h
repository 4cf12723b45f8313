#pragma once

// What the probes on allocators share with user space. Plain C.

#include <linux/types.h>

#include "symbols/allocator_role.h"

enum {
  kMaxProbedProcesses = 8,
  kCalibrationSlot = kMaxProbedProcesses,  // For probes on ourselves.
  kMaxProbedSites = 256,
  kMaxProbedBlocks = 1 << 16,
  kSlotShift = 56,  // A block's key is its address, with its process's slot from this bit on.
};

struct ProbedProcess {
  __u64 interval;  // The mean number of bytes between samples. Zero takes none.
  __u64 kept;      // As in Allocation: how much of the time samples are taken.
  __u64 samples;
  __u64 sample_nanos;
  __u64 hits[kMaxProbedSites];
};

static inline __u64 AllocatorCookie(__u64 slot, __u64 role, __u64 site) {
  return slot << 32 | role << 16 | site;
}

// One hardware watchpoint.
struct WatchedWord {
  __u64 address;
  __u64 hits;
  __u64 max_hits;  // Later ones are only counted.
};

enum { kWatchpointsPerProcess = 4 };
