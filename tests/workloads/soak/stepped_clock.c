// Preloaded, this moves a process's wall clock by the seconds in the file $CLOCK_STEP_FILE, a
// 64-bit number that may change at any time. Other clocks and other processes are left alone.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static const volatile int64_t* step;

__attribute__((constructor)) static void map_step(void) {
  const char* path = getenv("CLOCK_STEP_FILE");
  const int fd = path != NULL ? open(path, O_RDONLY) : -1;
  if (fd < 0) return;
  const void* page = mmap(NULL, sizeof *step, PROT_READ, MAP_SHARED, fd, 0);
  if (page != MAP_FAILED) step = page;
  close(fd);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved.
int clock_gettime(clockid_t clock, struct timespec* now) {
  static int (*next)(clockid_t, struct timespec*);
  if (next == NULL) next = (int (*)(clockid_t, struct timespec*))dlsym(RTLD_NEXT, "clock_gettime");
  const int status = next(clock, now);
  if (status == 0 && step != NULL && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) {
    now->tv_sec += *step;
  }
  return status;
}
