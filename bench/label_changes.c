// Prints the CPU nanoseconds that replacing a span id takes, on a thread with two other labels.

#include <stdio.h>
#include <time.h>

#include "../include/pilotlight/labels.h"

enum { kChanges = 100000000 };

int main(void) {
  static const char ids[2][17] = {"00f067aa0ba902b7", "53995c3f42cd8ad8"};
  pilotlight_label_set("endpoint", "/checkout");
  pilotlight_label_set("tenant", "north");
  const clock_t start = clock();
  for (int change = 0; change < kChanges; ++change) {
    pilotlight_label_set_n("span_id", ids[change % 2], 16);
  }
  printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC * 1e9 / kChanges);
  return 0;
}
