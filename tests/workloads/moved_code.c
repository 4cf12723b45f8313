// Copies its own code to anonymous memory, as servers do to get huge pages, and then works.
// usage: moved_code SECONDS remap|overwrite
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "burn.h"

// These have pages of their own, so that the code that moves them can run meanwhile.
#define MOVED NOINLINE __attribute__((section("moved"), aligned(4096)))
extern char __start_moved[], __stop_moved[];  // NOLINT(bugprone-reserved-identifier)

MOVED void leaf(double seconds) { burn(seconds); }

MOVED void middle(double seconds) {
  leaf(seconds);
  KEEP_FRAME();
}

MOVED void padding(void) {}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const size_t size = (size_t)(__stop_moved - __start_moved) / 4096 * 4096;
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
  char* copy = mmap(0, size, PROT_READ | PROT_WRITE, flags, -1, 0);
  memcpy(copy, __start_moved, size);
  if (strcmp(arguments[2], "remap") == 0) {
    copy = mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, __start_moved);
  } else {
    copy = memcpy(mmap(__start_moved, size, PROT_WRITE, flags | MAP_FIXED, -1, 0), copy, size);
  }
  if (mprotect(copy, size, PROT_READ | PROT_EXEC) != 0) return 1;
  puts("moved");
  fflush(stdout);
  middle(strtod(arguments[1], 0));
  KEEP_FRAME();
}
