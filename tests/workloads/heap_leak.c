// heap_leak SECONDS [MIB_A_SECOND]: a 64 MiB cache filled at the start, churn, and a steady leak.

#include <string.h>

#include "heap_work.h"

enum { kChurnSlots = 4096 };

NOINLINE void fill_cache(void) {
  for (int entry = 0; entry < 16 * kKiB; ++entry) used(memset(malloc(4 * kKiB), 1, 4 * kKiB));
}

NOINLINE void churn(void) {
  static void* slots[kChurnSlots];
  for (int step = 0; step < 1000; ++step) {
    void** slot = &slots[random() % kChurnSlots];
    free(*slot);
    *slot = used(malloc(16 + random() % (4 * kKiB)));
  }
}

NOINLINE void lose_request(void) { used(memset(malloc(kKiB), 1, kKiB)); }

int main(int count, char** arguments) {
  const double seconds = count > 1 ? atof(arguments[1]) : 30;
  const double kib_a_second = (count > 2 ? atof(arguments[2]) : 4) * kKiB;
  const double start = seconds_on(CLOCK_MONOTONIC);
  fill_cache();
  long lost = 0;
  for (double now = start; now < start + seconds; now = seconds_on(CLOCK_MONOTONIC)) {
    churn();
    for (const long due = (long)((now - start) * kib_a_second); lost < due; ++lost) lose_request();
    usleep(5000);
  }
  return 0;
}
