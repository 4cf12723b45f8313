// What the workloads share: spending a known amount of CPU time in the calling function itself.
#pragma once

#include <stdlib.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
// Placed after a call, it keeps the caller's frame: the call cannot become a jump.
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

static inline double seconds_on(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

ALWAYS_INLINE void spin(long rounds) {
  for (unsigned long value = 1; rounds > 0; --rounds) {
    value = value * 6364136223846793005UL + 1;
    __asm__ volatile("" : "+r"(value));
  }
}

// By the thread's own CPU clock, so that a busy machine changes nothing.
ALWAYS_INLINE void burn(double seconds) {
  const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
  while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end) spin(100000);
}
