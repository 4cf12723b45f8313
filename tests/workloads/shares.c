// Spends 60% of its CPU time in `sixty`, 30% in a comparison that qsort calls, and 10% in an
// inlined function. usage: shares SECONDS
#include "burn.h"

static const double kRound = 0.25;

NOINLINE static void sixty(void) { burn(0.6 * kRound); }

NOINLINE static int thirty(const void* a, const void* b) {
  burn(0.3 * kRound);
  return *(const int*)a - *(const int*)b;
}

NOINLINE static void sort_pair(void) {
  int pair[] = {2, 1};
  qsort(pair, 2, sizeof *pair, thirty);
  KEEP_FRAME();
}

ALWAYS_INLINE void ten(void) { burn(0.1 * kRound); }

int main(int argc, char** argv) {
  for (int rounds = argc > 1 ? (int)(atof(argv[1]) / kRound) : 4; rounds > 0; --rounds) {
    sixty();
    sort_pair();
    ten();
  }
  return 0;
}
