// heap_pairs FROM TO: prints the CPU nanoseconds, kernel included, that a 64-byte malloc and free
// took between those two Unix times.

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { kPairsPerRound = 100000 };

static double seconds_on(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void round_of_pairs(void) {
  for (int pair = 0; pair < kPairsPerRound; ++pair) {
    void* block = malloc(64);
    __asm__ volatile("" : "+r"(block) : : "memory");
    free(block);
  }
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  round_of_pairs();
  while (seconds_on(CLOCK_REALTIME) < atof(arguments[1])) usleep(1000);
  const double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
  double pairs = 0;
  do {
    round_of_pairs();
    pairs += kPairsPerRound;
  } while (seconds_on(CLOCK_REALTIME) < atof(arguments[2]));
  printf("%f\n", (seconds_on(CLOCK_THREAD_CPUTIME_ID) - start) * 1e9 / pairs);
  return 0;
}
