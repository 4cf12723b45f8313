// A small server's work, in functions that lean on different parts of the machine.
//
//   service batch REQUESTS    handles that many and exits
//   service serve PAUSE_US    handles one after each pause, for ever; SIGUSR1 adds a 300 ms burst
//   service sleep SECONDS     handles one every 20 ms
//
// -DCHECKSUM_ROUNDS=20 makes a build whose checksum takes twice as long.

#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "burn.h"

#ifndef CHECKSUM_ROUNDS
#define CHECKSUM_ROUNDS 10
#endif

enum { kFields = 512, kSlots = 1 << 16 };

static char text[kFields * 12];
static uint32_t fields[kFields];
static uint32_t table[kSlots];
static volatile sig_atomic_t burst_wanted;

ALWAYS_INLINE uint32_t mix(uint32_t value) {
  value = (value ^ value >> 16) * 0x45d9f3b;
  return (value ^ value >> 15) + 0x9e3779b9;
}

NOINLINE void render(uint32_t seed) {
  char* end = text;
  for (int field = 0; field < kFields; ++field) end += sprintf(end, "%u,", seed = mix(seed));
}

NOINLINE void parse(void) {
  for (int round = 0; round < 8; ++round) {
    memset(fields, 0, sizeof fields);
    uint32_t* field = fields;
    for (const char* at = text; *at != '\0'; ++at) {
      if (*at == ',') {
        ++field;
      } else {
        *field = *field * 10 + (uint32_t)(*at - '0');
      }
    }
    KEEP_FRAME();
  }
}

NOINLINE uint32_t look_up(void) {
  uint32_t found = 0;
  for (int at = 0; at < kFields; ++at)
    found += table[(fields[at % kFields] + found) % kSlots] += at;
  return found;
}

NOINLINE void sort_fields(void) {
  for (int sorted = 1; sorted < kFields; ++sorted) {
    const uint32_t field = fields[sorted];
    int at = sorted;
    for (; at > 0 && fields[at - 1] > field; --at) fields[at] = fields[at - 1];
    fields[at] = field;
  }
}

NOINLINE uint32_t checksum(uint32_t sum) {
  unsigned left = CHECKSUM_ROUNDS * 4 * kFields;
  while (--left) sum = (sum ^ sum >> 13) * 0x5bd1e995 + fields[left % kFields];  // The hot line.
  return sum;
}

NOINLINE uint32_t handle(uint32_t request) {
  render(request);
  parse();
  const uint32_t found = look_up();
  sort_fields();
  return checksum(found) + 1;
}

NOINLINE void compact(void) {
  const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + 0.3;
  while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end) {
    for (uint32_t slot = 0; slot < kSlots; ++slot) table[slot] = table[slot] * 31 + table[slot / 2];
  }
}

static void want_burst(int signal) { burst_wanted = signal; }

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const long amount = atol(argv[2]);
  uint32_t request = 1;
  if (strcmp(argv[1], "serve") == 0) {
    signal(SIGUSR1, want_burst);
    for (;; usleep(amount)) {
      request += handle(request);
      if (burst_wanted) compact(), burst_wanted = 0;
    }
  }
  const int sleeps = strcmp(argv[1], "sleep") == 0;
  for (long left = sleeps ? amount * 50 : amount; left > 0; --left) {
    request += handle(request);
    if (sleeps) usleep(20000);
  }
  return request == 0;
}
