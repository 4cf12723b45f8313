// Works under labels. usage: labelled KIND SECONDS [LIBRARY]
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "../../../include/pilotlight/labels.h"
#include "../burn.h"

// In tagger.c, which is linked in or loaded.
void tag(const char* key, const char* value) __attribute__((weak));

static double seconds;

NOINLINE static void search(void) { burn(seconds); }
NOINLINE static void checkout(void) { burn(seconds * 1.01); }
NOINLINE static void unlabelled(void) { burn(seconds * 1.02); }

static void* other_thread(void* unused) {
  pilotlight_label_set("endpoint", "/checkout");
  checkout();
  pilotlight_labels_clear();
  unlabelled();
  return unused;
}

static void threads(void) {
  pilotlight_label_set("endpoint", "/replaced");
  pilotlight_label_set("tenant", "007");
  tag("endpoint", "/search");
  pthread_t thread;
  pthread_create(&thread, NULL, other_thread, NULL);
  search();
  pilotlight_label_unset("endpoint");
  unlabelled();
  pthread_join(thread, NULL);
}

// Nearly every sample interrupts a change.
NOINLINE static void flicker(void) {
  static const char* volatile values[] = {"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
                                          "bb", "ccccccccccccccccccccccc"};
  const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
  while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end) {
    for (int round = 0; round < 100000; ++round) pilotlight_label_set("value", values[round % 3]);
  }
}

static void awkward(void) {
  pilotlight_label_set("service_name", "forged");
  pilotlight_label_set("region", "forged");
  pilotlight_label_set("http route", "a\x1b[2J\xff");
  pilotlight_label_set_n("exactly_24_bytes_of_key_", "cut here", 3);
  pilotlight_label_set("long", "x€€€€€€€€€€€€€€€€€€€€€€€€");
  if (pilotlight_label_set("exactly_25_bytes_of_key__", "x") || pilotlight_label_set("", "x") ||
      !pilotlight_label_set("sixth", "old") || pilotlight_label_set("seventh", "x") ||
      !pilotlight_label_set("sixth", "new")) {
    exit(1);
  }
  search();
}

static void loaded(const char* library) {
  void (*work)(double) = (void (*)(double))dlsym(dlopen(library, RTLD_NOW), "work_tagged");
  pilotlight_label_set("tenant", "007");
  work(seconds);
}

NOINLINE static void allocate(void) {
  enum { kBlockBytes = 1 << 20 };
  pilotlight_label_set("endpoint", "/allocate");
  for (int round = 0; round < 40; ++round) {
    char* volatile block = (char*)malloc(kBlockBytes);
    memset(block, 1, kBlockBytes);
    usleep(20000);
  }
}

static void blocked(void) {
  pilotlight_label_set("endpoint", "/sleep");
  puts("ready");
  fflush(stdout);
  sleep((unsigned)seconds);
}

int main(int count, char** arguments) {
  if (count < 3) return 2;
  const char* kind = arguments[1];
  seconds = strtod(arguments[2], NULL);
  if (strcmp(kind, "blocked") == 0) blocked();
  burn(0.3);  // Labels are read once the profiler has met the program.
  if (strcmp(kind, "threads") == 0) threads();
  if (strcmp(kind, "flicker") == 0) flicker();
  if (strcmp(kind, "awkward") == 0) awkward();
  if (strcmp(kind, "allocate") == 0) allocate();
  if (strcmp(kind, "loaded") == 0) loaded(arguments[3]);
  return 0;
}
