// A library to load. Built with different NAME and FRAME, it has the same size and other rules.
#include "burn.h"

#ifndef NAME
#define NAME plugin_work
#define FRAME 64
#endif

NOINLINE __attribute__((used)) static void NAME(double seconds) {
  volatile char frame[FRAME];
  frame[0] = 1;
  burn(seconds);
  frame[1] = frame[0];
}

void plugin_entry(double seconds) {
  NAME(seconds);
  KEEP_FRAME();
}
