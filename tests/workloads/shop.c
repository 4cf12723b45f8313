// Serves a steady stream of requests until it is killed. The argument multiplies the work of
// `price`.

#include <stdlib.h>
#include <unistd.h>

static volatile unsigned long kept;

#define STAGE(name, factor)                                       \
  __attribute__((noipa)) static void name(long n) {               \
    unsigned long x = kept;                                       \
    for (long i = 0; i < n; ++i) x = x * (factor) + (x >> 7) + i; \
    kept = x;                                                     \
  }

STAGE(parse, 31)
STAGE(authorize, 37)
STAGE(price, 41)
STAGE(render, 43)
STAGE(compress, 47)

int main(int count, char** words) {
  for (const long factor = atol(words[count - 1]);; usleep(15000)) {
    parse(600000);
    authorize(600000);
    price(600000 * factor);
    render(600000);
    compress(600000);
  }
}
