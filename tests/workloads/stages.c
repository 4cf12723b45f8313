// A fixed amount of work in five stages. The argument multiplies that of `encode`, which has 15%.

#include <stdint.h>
#include <stdlib.h>

static uint32_t table[1 << 16];
static volatile uint64_t kept;

#define STAGE(name, step)                           \
  __attribute__((noipa)) static void name(long n) { \
    uint64_t x = kept;                              \
    for (long i = 0; i < n; ++i) (step);            \
    kept = x;                                       \
  }

STAGE(parse, x = x * 31 + (x >> 7) + i)
STAGE(look_up, x += table[(x + i * 40503) & 0xffff]++)
STAGE(rank, x = x * 37 + (x >> 9) + i)
STAGE(encode, x = x * 41 + (x >> 5) + i)
STAGE(send_reply, x = (x ^ i) * 0x9e3779b97f4a7c15)

int main(int count, char** words) {
  const double factor = count > 1 ? atof(words[1]) : 1;
  for (int request = 0; request < 20; ++request) {
    parse(1000000);
    look_up(200000);
    rank(800000);
    encode((long)(600000 * factor));
    send_reply(700000);
  }
}
