// Follows blocks through other threads, failed and partial releases, an unloaded library, fork and
// exec. Every block is so large that it is sampled, so the amounts are exact.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "heap_work.h"

NOINLINE void* kept(void) { return used(malloc(32 * kMiB)); }
NOINLINE void* freed_by_another_thread(void) { return used(malloc(32 * kMiB)); }
NOINLINE void* freed_by_the_child(void) { return used(malloc(32 * kMiB)); }
NOINLINE void* not_resized(void) { return used(malloc(32 * kMiB)); }
NOINLINE void* in_the_child(void) { return used(malloc(32 * kMiB)); }
NOINLINE void* after_exec(void) { return used(malloc(32 * kMiB)); }

ALWAYS_INLINE char* map(size_t size) {
  return used(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

// 32 MiB remain, on either side of a hole.
NOINLINE void trimmed(void) {
  char* start = map(64 * kMiB);
  munmap(start, 8 * kMiB);
  munmap(start + 56 * kMiB, 8 * kMiB);
  munmap(start + 20 * kMiB, 8 * kMiB);
  used(
      mmap(start + 28 * kMiB, 8 * kMiB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
}

NOINLINE void remapped(void) { used(mremap(map(kMiB), kMiB, 32 * kMiB, MREMAP_MAYMOVE)); }

static void* release(void* block) {
  free(block);
  return NULL;
}

int main(int count, char** arguments) {
  if (count == 1) {
    after_exec();
    hold_still("exec");
    return 0;
  }
  kept();
  pthread_t thread;
  pthread_create(&thread, NULL, release, freed_by_another_thread());
  pthread_join(thread, NULL);
  used(realloc(not_resized(), PTRDIFF_MAX));
  trimmed();
  remapped();
  void* plugin = dlopen(arguments[1], RTLD_NOW);
  ((void* (*)(size_t))dlsym(plugin, "plugin_allocate"))(32 * kMiB);
  dlclose(plugin);

  void* inherited = freed_by_the_child();
  if (fork() == 0) {
    free(inherited);
    in_the_child();
    hold_still("fork");
    return 0;
  }
  wait(NULL);
  execl(arguments[0], arguments[0], NULL);
  return 1;
}
