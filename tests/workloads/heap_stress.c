// heap_stress PLUGIN ROUNDS: allocates wherever that is delicate, and prints what it computed.
// It says "half" on standard error midway.

#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "heap_work.h"

enum { kThreads = 4, kSharedSlots = 256 };

static _Atomic(uint32_t*) shared[kSharedSlots];
static atomic_ulong checksum;
static pthread_key_t farewell;

// NOLINTBEGIN(bugprone-signal-handler): allocating in handlers is the point.
static void require(int condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "broken: %s\n", what);
  _exit(1);
}

// Swaps blocks with the other threads. Each says how long it is at both its ends.
static void trade(unsigned seed, int steps) {
  for (int step = 0; step < steps; ++step) {
    const uint32_t words = 2 + rand_r(&seed) % (1U << rand_r(&seed) % 15);
    uint32_t* block = step % 3 == 0 ? calloc(words, 4) : realloc(used(malloc(words)), words * 4UL);
    block[0] = block[words - 1] = words;
    checksum += words;
    uint32_t* other = atomic_exchange(&shared[rand_r(&seed) % kSharedSlots], block);
    require(other == NULL || other[other[0] - 1] == other[0], "a block's content");
    errno = EDOM;
    free(other);
    require(errno == EDOM, "errno across free");
  }
}

// glibc's malloc is not safe in a handler, but its mmap is, and enters the same sampler.
static void on_timer(int number) {
  (void)number;
  const int saved_errno = errno;
  munmap(mmap(NULL, kMiB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), kMiB);
  errno = saved_errno;
}

static void on_raise(int number) { trade(number, 20); }
// NOLINTEND(bugprone-signal-handler)

static void at_thread_exit(void* seed) { trade((uintptr_t)seed, 200); }
__attribute__((constructor)) static void before_main(void) { trade(1, 1000); }
__attribute__((destructor)) static void after_main(void) { trade(2, 1000); }

static void* work(void* seed) {
  pthread_setspecific(farewell, seed);
  feclearexcept(FE_ALL_EXCEPT);
  trade((uintptr_t)seed, 2000);
  require(fetestexcept(FE_ALL_EXCEPT) == 0, "the floating-point flags");
  raise(SIGUSR1);
  return NULL;
}

static void fork_and_wait(int round) {
  const pid_t child = fork();
  if (child == 0) {
    trade(round, 500);
    if (round % 2 == 0) execl("/bin/true", "true", NULL);
    _exit(0);
  }
  int status = 1;
  waitpid(child, &status, 0);
  require(status == 0, "a child");
}

static void visit_plugin(const char* path) {
  void* plugin = dlopen(path, RTLD_NOW);
  require(plugin != NULL, "dlopen");
  require(((int (*)(void))dlsym(plugin, "plugin_exhaust"))() == 1, "running out of memory");
  dlclose(plugin);
}

int main(int count, char** arguments) {
  require(count == 3, "the arguments");
  require(dlerror() == NULL, "dlerror at the start");
  pthread_key_create(&farewell, at_thread_exit);
  signal(SIGUSR1, on_raise);
  signal(SIGALRM, on_timer);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
  const int rounds = atoi(arguments[2]);
  for (int round = 0; round < rounds; ++round) {
    if (round == rounds / 2) fputs("half\n", stderr);
    pthread_t threads[kThreads];
    for (uintptr_t index = 0; index < kThreads; ++index) {
      pthread_create(&threads[index], NULL, work, (void*)(round * kThreads + index + 1));
    }
    fork_and_wait(round);
    visit_plugin(arguments[1]);
    for (int index = 0; index < kThreads; ++index) pthread_join(threads[index], NULL);
  }
  printf("%lu\n", checksum);
  return 0;
}
