// heap_pairs SIZE COUNT: prints the CPU nanoseconds, kernel included, of one malloc and free.

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double cpu_nanos(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const long size = atol(arguments[1]);
  const long pairs = atol(arguments[2]);
  const double start = cpu_nanos();
  for (long done = 0; done < pairs; ++done) {
    void* block = malloc(size);
    __asm__ volatile("" : "+r"(block) : : "memory");
    free(block);
  }
  printf("%f\n", (cpu_nanos() - start) / (double)pairs);
  return 0;
}
