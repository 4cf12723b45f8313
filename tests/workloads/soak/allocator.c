// Replaces a few hundred of its blocks, ten times a second, for ever.

#include <stdlib.h>
#include <unistd.h>

enum { kSlots = 4096, kLargestBlock = 16 << 10 };

static void* volatile slots[kSlots];

int main(void) {
  for (;; usleep(100000)) {
    for (int step = 0; step < 500; ++step) {
      const long slot = random() % kSlots;
      free(slots[slot]);
      slots[slot] = malloc(1 + random() % kLargestBlock);
    }
  }
}
