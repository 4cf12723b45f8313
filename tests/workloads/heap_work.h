// What the heap workloads share.
#pragma once

#include <stdio.h>
#include <unistd.h>

#include "burn.h"

enum { kKiB = 1 << 10, kMiB = 1 << 20 };

// Keeps the compiler from dropping an allocation, or from making it a jump.
ALWAYS_INLINE void* used(void* block) {
  __asm__ volatile("" : "+r"(block) : : "memory");
  return block;
}

// Until the kernel has a program's tables, each sample carries a copy of the stack. Without a pause
// between bursts, they fill the ring of a profiler that is short of CPU, and their stacks are cut.
static inline void pause_after_burst(void) { usleep(20000); }

// Gives the profiler time for a snapshot, then prints a span of time that shows the heap as it is.
static inline void hold_still(const char* name) {
  usleep(1300000);
  const double from = seconds_on(CLOCK_REALTIME);
  usleep(100000);
  printf("%s %.3f %.3f\n", name, from + 0.02, from + 0.08);
  fflush(stdout);
}
