// Runs plugins in turn. usage: plugin_host swap|keep ROUNDS SECONDS LIBRARY...
// With `swap` each is closed before the next is opened, so that they share an address.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "burn.h"

static int closing;

NOINLINE __attribute__((used)) static void* run(const char* path, double seconds) {
  void* library = dlopen(path, RTLD_LAZY);
  void (*entry)(double) = (void (*)(double))dlsym(library, "plugin_entry");
  entry(seconds);
  if (closing) dlclose(library);
  return (void*)entry;
}

// Each is called for every other library, so that a stack shows which one must be under it.
NOINLINE __attribute__((used)) static void* run_even(const char* path, double seconds) {
  void* entry = run(path, seconds);
  KEEP_FRAME();
  return entry;
}

NOINLINE __attribute__((used)) static void* run_odd(const char* path, double seconds) {
  void* entry = run(path, seconds);
  __asm__ volatile("nop" ::: "memory");
  return entry;
}

int main(int argc, char** argv) {
  if (argc < 5) return 2;
  closing = strcmp(argv[1], "keep") != 0;
  for (int round = atoi(argv[2]); round > 0; --round) {
    for (int library = 4; library < argc; ++library) {
      void* entry = (library % 2 == 0 ? run_even : run_odd)(argv[library], atof(argv[3]));
      if (round == 1) printf("%p\n", entry);
    }
  }
  return 0;
}
