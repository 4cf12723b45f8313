// heap_volumes MIB [paced]: allocates and frees that much in each of three sizes, in turn.

#include "heap_work.h"

ALWAYS_INLINE void allocate(long bytes, long size) {
  for (; bytes >= size; bytes -= size) free(used(malloc(size)));
}

NOINLINE void tiny(long bytes) { allocate(bytes, 48); }
NOINLINE void medium(long bytes) { allocate(bytes, kKiB); }
NOINLINE void large(long bytes) { allocate(bytes, 2 * kMiB); }

int main(int count, char** arguments) {
  const long round = 6 * kMiB;  // A multiple of each size.
  for (long left = count > 1 ? atol(arguments[1]) * kMiB : 0; left >= round; left -= round) {
    tiny(round);
    medium(round);
    large(round);
    if (count > 2) pause_after_burst();
  }
  return 0;
}
