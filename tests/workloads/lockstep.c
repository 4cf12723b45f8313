// Spends the first quarter of every 1/99 s of wall time in `quarter`. usage: lockstep SECONDS
#include "burn.h"

ALWAYS_INLINE void spin_until(double end) {
  while (seconds_on(CLOCK_MONOTONIC) < end) spin(2000);
}

NOINLINE static void quarter(double end) { spin_until(end); }
NOINLINE static void three_quarters(double end) { spin_until(end + 1e-9); }

int main(int argc, char** argv) {
  const double period = 1.0 / 99;
  const double start = seconds_on(CLOCK_MONOTONIC);
  for (int round = 0; argc > 1 && round * period < atof(argv[1]); ++round) {
    quarter(start + (round + 0.25) * period);
    three_quarters(start + (round + 1) * period);
  }
  return 0;
}
