// Burns CPU in `leaf`, under one awkward kind of stack. usage: stacks KIND SECONDS [ARGUMENT...]
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define STEP NOINLINE __attribute__((used)) static

static double seconds;
static char** arguments;

STEP void leaf(void) { burn(seconds); }

STEP void plain(void) {
  leaf();
  KEEP_FRAME();
}

STEP void on_signal(int number) {
  (void)number;
  leaf();
  _exit(0);
}

STEP void interrupted(void) {
  for (;;) spin(1000);
}

static void await_signal(int flags) {
  const struct sigaction action = {.sa_handler = on_signal, .sa_flags = flags};
  const struct itimerval soon = {.it_value.tv_usec = 5000};
  sigaction(SIGVTALRM, &action, NULL);
  setitimer(ITIMER_VIRTUAL, &soon, NULL);
}

STEP void signalled(void) {
  await_signal(0);
  interrupted();
  KEEP_FRAME();
}

STEP void signalled_on_other_stack(void) {
  static char stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  await_signal(SA_ONSTACK);
  interrupted();
  KEEP_FRAME();
}

STEP void realigned(void) {
  __attribute__((aligned(128))) volatile char fixed[128];
  volatile char* sized = alloca(100 + (size_t)seconds);
  fixed[0] = sized[0] = 1;
  leaf();
  sized[0] = fixed[0];
}

STEP void large_frame(void) {
  volatile char touched[300 << 10];
  for (size_t at = 0; at < sizeof touched; at += 1024) touched[at] = 1;
  leaf();
  touched[0] = 0;
}

STEP void untouched_frame(void) {
  volatile char untouched[3 << 20];
  untouched[0] = 1;
  leaf();
  untouched[1] = untouched[0];
}

STEP __attribute__((noreturn)) void never_returns(void) {
  leaf();
  _exit(0);
}

STEP void ends_in_call(void) { never_returns(); }

STEP void recurse(int depth) {
  depth > 1 ? recurse(depth - 1) : leaf();
  KEEP_FRAME();
}

STEP void deep(void) {
  recurse(atoi(arguments[0]));
  KEEP_FRAME();
}

STEP void* thread_main(void* unused) {
  pthread_setname_np(pthread_self(), "busy thread");
  leaf();
  return unused;
}

static void outlived_main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, thread_main, NULL);
  pthread_exit(NULL);
}

STEP void forked(void) {
  if (fork() == 0) leaf();
  wait(NULL);
}

STEP void vforked(void) {
  // NOLINTNEXTLINE(bugprone-unsafe-functions): running in the borrowed address space is the point.
  if (vfork() == 0) never_returns();
  wait(NULL);
}

// Burns, and then becomes the program in its arguments.
STEP void before_exec(void) {
  leaf();
  execv(arguments[0], arguments);
  perror("execv");
}

// Prints the CPU time and the wall time that it took by its own clocks, as "name nanoseconds".
STEP void timed(void) {
  const double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
  const double wall_start = seconds_on(CLOCK_MONOTONIC);
  leaf();
  const double wall = seconds_on(CLOCK_MONOTONIC) - wall_start;
  const double cpu = seconds_on(CLOCK_THREAD_CPUTIME_ID) - start;
  printf("cpu %.0f\nwall %.0f\n", cpu * 1e9, wall * 1e9);
}

// Starts that many programs, one after another.
static void spawn_many(void) {
  for (int count = atoi(arguments[0]); count > 0; --count) {
    if (fork() == 0) {
      burn(count % 10 * 1e-4);  // Or each would be in the same step with a timer of its own.
      _exit(execv(arguments[1], arguments + 1));
    }
    wait(NULL);
  }
}

STEP void in_vdso(void) {
  const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
  struct timespec time;
  while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end) {
    for (int call = 0; call < 10000; ++call) clock_gettime(CLOCK_MONOTONIC, &time);
  }
}

// The function called is so short that much of the time goes to its PLT stub.
STEP void in_plt(void) {
  const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
  while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end) {
    for (int call = 0; call < 100000; ++call) {
      const int size = getpagesize();
      __asm__ volatile("" ::"r"(size) : "memory");
      sched_getcpu();
    }
  }
}

STEP void in_kernel(void) {
  static char buffer[1 << 24];
  FILE* zeros = fopen("/dev/zero", "r");
  const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
  while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end && read(fileno(zeros), buffer, sizeof buffer)) {
  }
}

// Deletes its own binary, or puts the file in its arguments in that one's place.
STEP void unlinked(void) {
  arguments[1] ? rename(arguments[1], arguments[0]) : unlink(arguments[0]);
  leaf();
  KEEP_FRAME();
}

#ifdef __GLIBC__
#include <ucontext.h>

STEP void coroutine_main(void) {
  leaf();
  KEEP_FRAME();
}

static void coroutine(void) {
  ucontext_t caller;
  ucontext_t callee;
  getcontext(&callee);
  callee.uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
  callee.uc_link = &caller;
  makecontext(&callee, coroutine_main, 0);
  swapcontext(&caller, &callee);
}
#endif

#define KIND(name) {#name, name}
static const struct {
  const char* name;
  void (*run)(void);
} kinds[] = {
    KIND(plain),        KIND(signalled),   KIND(signalled_on_other_stack),
    KIND(realigned),    KIND(large_frame), KIND(untouched_frame),
    KIND(ends_in_call), KIND(deep),        KIND(outlived_main),
    KIND(forked),       KIND(vforked),     KIND(before_exec),
    KIND(spawn_many),   KIND(in_vdso),     KIND(in_plt),
    KIND(in_kernel),    KIND(unlinked),    KIND(timed),
#ifdef __GLIBC__
    KIND(coroutine),
#endif
};

int main(int argc, char** argv) {
  for (size_t kind = 0; argc > 2 && kind < sizeof kinds / sizeof *kinds; ++kind) {
    if (strcmp(kinds[kind].name, argv[1]) != 0) continue;
    seconds = atof(argv[2]);
    arguments = argv + 3;
    kinds[kind].run();
    return 0;
  }
  return 2;
}
