// Has the symbols by which a build of CPython is recognised, and keeps busy for a while.
#include <time.h>

#ifndef VERSION
#define VERSION 0x030d00f0
#endif
#ifndef FREE_THREADED
#define FREE_THREADED 0
#endif

// NOLINTBEGIN(readability-identifier-naming): the names must be CPython's.
const unsigned long Py_Version = VERSION;

struct {
  char cookie[8];
  unsigned long version, free_threaded, offsets[100];
} _PyRuntime = {"xdebugpy", VERSION, FREE_THREADED, {0}};

const char* Py_GetVersion(void) { return ""; }

#ifdef DEBUG_BUILD
void _Py_NegativeRefcount(void) {}
#endif
// NOLINTEND(readability-identifier-naming)

int main(void) {
  while (clock() < CLOCKS_PER_SEC / 2) continue;
  return 0;
}
