// Spends the first quarter of every 1/99 s of wall time in `quarter`. usage: lockstep SECONDS
// It prints the CPU time that it got there and in all, as "name nanoseconds".
#include <stdio.h>

#include "burn.h"

ALWAYS_INLINE void spin_until(double end) {
  while (seconds_on(CLOCK_MONOTONIC) < end) spin(2000);
}

NOINLINE static void quarter(double end) { spin_until(end); }
NOINLINE static void three_quarters(double end) { spin_until(end + 1e-9); }

int main(int argc, char** argv) {
  const double period = 1.0 / 99;
  const double start = seconds_on(CLOCK_MONOTONIC);
  double in_quarter = 0;
  for (int round = 0; argc > 1 && round * period < atof(argv[1]); ++round) {
    const double before = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    quarter(start + (round + 0.25) * period);
    in_quarter += seconds_on(CLOCK_THREAD_CPUTIME_ID) - before;
    three_quarters(start + (round + 1) * period);
  }
  printf("quarter %.0f\nall %.0f\n", in_quarter * 1e9, seconds_on(CLOCK_THREAD_CPUTIME_ID) * 1e9);
  return 0;
}
