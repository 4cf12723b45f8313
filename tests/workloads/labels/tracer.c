// Exposes spans as a tracer does, through OpenTelemetry's thread context. With -DLOADER, it only
// loads the library that its argument names.

#include <dlfcn.h>
#include <stdint.h>
#include <time.h>

#ifndef BALLAST
#define BALLAST 1
#endif

#ifdef LOADER
int main(int count, char** words) {
  return ((int (*)(void))dlsym(dlopen(words[count - 1], RTLD_NOW), "main"))();
}
#else
struct Context {
  uint8_t trace_id[16], span_id[8], valid, flags;
  uint16_t attribute_bytes;
};

__thread struct Context* volatile otel_thread_ctx_v1;
__thread char ballast[BALLAST] __attribute__((aligned(64)));  // Decides if the storage is static.

#define WORK(name)                                                   \
  __attribute__((noipa)) void name(void) {                           \
    for (clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;) \
      for (volatile int i = 0; i < 100000; ++i) ++ballast[0];        \
  }
WORK(in_span)
WORK(being_written)
WORK(outside)

int main(void) {
  static struct Context span = {{0xab, [15] = 1}, {0xcd, [7] = 2}, 1};
  outside();
  otel_thread_ctx_v1 = &span;
  in_span();
  span.valid = 0;
  being_written();
  return 0;
}
#endif
