/* Labels for a thread's samples in Pilotlight. One header for C and C++, with nothing to link.
 *
 *   pilotlight_label_set("endpoint", "/checkout");
 *   handle(request);
 *   pilotlight_label_unset("endpoint");
 *
 * A call copies its texts into thread-local storage: no lock, allocation or system call. A sample
 * sees a label's old value or its new one, never a mixture. A new thread starts without labels.
 * Do not call these from a signal handler. On other systems than 64-bit Linux they do nothing.
 *
 * If only a shared library includes this header, its labels are found once a sample has passed
 * through that library. They are found at once if the executable includes it too and either links
 * to the library or exports its symbols (-rdynamic); the two then share one set of labels. */

#ifndef PILOTLIGHT_LABELS_H
#define PILOTLIGHT_LABELS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define PILOTLIGHT_MAX_LABELS 6       /* On one thread at a time. */
#define PILOTLIGHT_MAX_LABEL_KEY 24   /* Bytes. A longer key is refused. */
#define PILOTLIGHT_MAX_LABEL_VALUE 56 /* Bytes. A longer value is cut between two characters. */

#ifdef __cplusplus
extern "C" {
#endif

/* Sets a label of this thread, or replaces its value. Zero if the key is empty or too long, or if
 * there is no room for another label. */
static inline int pilotlight_label_set(const char* key, const char* value);
/* Likewise, for a value that does not end in NUL. */
static inline int pilotlight_label_set_n(const char* key, const char* value, size_t size);
static inline void pilotlight_label_unset(const char* key);
static inline void pilotlight_labels_clear(void);

/* The rest is private. Profilers depend on its layout, so another layout needs other names. */

#if defined(__linux__) && defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))

/* NOLINTBEGIN(misc-definitions-in-headers,readability-identifier-naming) */

/* Padded with NULs. */
struct pilotlight_label_v1 {
  char key[PILOTLIGHT_MAX_LABEL_KEY];
  char value[PILOTLIGHT_MAX_LABEL_VALUE];
};

/* A new value is written to a spare slot, which one store to `live` then swaps for the old. */
struct pilotlight_thread_v1 {
  const void* self; /* Lets a reader tell that it has come to the right place. */
  uint64_t live;    /* A bit for each slot. */
  struct pilotlight_label_v1 slots[PILOTLIGHT_MAX_LABELS + 1];
};

struct pilotlight_anchor_v1 {
  uint64_t magic;
  uint64_t offset; /* Of each thread's labels from its thread pointer. */
};

/* Initial-exec storage lies at the same offset in every thread. Only glibc can give it to a library
 * that is loaded later; elsewhere such a library still loads, but its labels may go unseen. */
#ifdef __GLIBC__
#define PILOTLIGHT_TLS_MODEL __attribute__((tls_model("initial-exec")))
#else
#define PILOTLIGHT_TLS_MODEL
#endif

/* Both are weak, so that any number of files may define them. The anchor has a section to itself,
 * whose name survives stripping. */
extern __thread struct pilotlight_thread_v1 pilotlight_this_thread_v1
    __attribute__((weak, visibility("default"))) PILOTLIGHT_TLS_MODEL;
__thread struct pilotlight_thread_v1 pilotlight_this_thread_v1 PILOTLIGHT_TLS_MODEL;

extern struct pilotlight_anchor_v1 pilotlight_this_binary_v1
    __attribute__((weak, visibility("hidden")));
struct pilotlight_anchor_v1 pilotlight_this_binary_v1
    __attribute__((used, section("pilotlight_labels"))) = {0x31736c6562616c70 /* "plabels1" */, 0};
/* NOLINTEND(misc-definitions-in-headers,readability-identifier-naming) */

__attribute__((constructor)) static void pilotlight_publish_offset(void) {
  const struct pilotlight_thread_v1* thread = &pilotlight_this_thread_v1;
  uintptr_t offset;
#ifdef __x86_64__
  __asm__("{mov %1, %0; sub %%fs:0, %0|mov %0, %1; sub %0, qword ptr fs:0}"
          : "=r"(offset)
          : "r"(thread)
          : "cc");
#else
  __asm__("mrs %0, tpidr_el0\n\tsub %0, %1, %0" : "=&r"(offset) : "r"(thread));
#endif
  __atomic_store_n(&pilotlight_this_binary_v1.offset, offset, __ATOMIC_RELAXED);
}

/* The reader interrupts this very thread, so only the compiler has to keep the stores in order. */
static inline void pilotlight_show_slots(uint64_t live) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  __atomic_store_n(&pilotlight_this_thread_v1.live, live, __ATOMIC_RELAXED);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* Zero if it does not fit. */
static inline int pilotlight_pad_key(char* padded, const char* key) {
  const size_t size = strlen(key);
  if (size == 0 || size > PILOTLIGHT_MAX_LABEL_KEY) return 0;
  memset(padded, 0, PILOTLIGHT_MAX_LABEL_KEY);
  memcpy(padded, key, size); /* NOLINT(bugprone-not-null-terminated-result) */
  return 1;
}

/* The live slots but for the one with this key. */
static inline uint64_t pilotlight_other_slots(const char* padded) {
  const struct pilotlight_thread_v1* thread = &pilotlight_this_thread_v1;
  uint64_t rest;
  for (rest = thread->live; rest != 0; rest &= rest - 1) {
    if (memcmp(thread->slots[__builtin_ctzl(rest)].key, padded, PILOTLIGHT_MAX_LABEL_KEY) == 0) {
      return thread->live ^ (rest & -rest);
    }
  }
  return thread->live;
}

static inline int pilotlight_label_set_n(const char* key, const char* value, size_t size) {
  struct pilotlight_thread_v1* thread = &pilotlight_this_thread_v1;
  const int index = __builtin_ctzl(~thread->live);
  struct pilotlight_label_v1* spare = &thread->slots[index];
  char padded[PILOTLIGHT_MAX_LABEL_KEY];
  uint64_t live;
  if (!pilotlight_pad_key(padded, key)) return 0;
  live = pilotlight_other_slots(padded) | 1UL << index;
  if (live == (2UL << PILOTLIGHT_MAX_LABELS) - 1) return 0; /* None would be spare. */
  if (size > PILOTLIGHT_MAX_LABEL_VALUE) {
    size = PILOTLIGHT_MAX_LABEL_VALUE;
    while (size > PILOTLIGHT_MAX_LABEL_VALUE - 3 && (value[size] & 0xc0) == 0x80) --size;
  }
  memcpy(spare->key, padded, sizeof spare->key);
  memset(spare->value, 0, sizeof spare->value);
  if (size != 0) memcpy(spare->value, value, size);
  thread->self = thread;
  pilotlight_show_slots(live);
  return 1;
}

static inline void pilotlight_label_unset(const char* key) {
  char padded[PILOTLIGHT_MAX_LABEL_KEY];
  if (pilotlight_pad_key(padded, key)) pilotlight_show_slots(pilotlight_other_slots(padded));
}

static inline void pilotlight_labels_clear(void) { pilotlight_show_slots(0); }

#undef PILOTLIGHT_TLS_MODEL

#else

static inline int pilotlight_label_set_n(const char* key, const char* value, size_t size) {
  (void)key, (void)value, (void)size;
  return 1;
}
static inline void pilotlight_label_unset(const char* key) { (void)key; }
static inline void pilotlight_labels_clear(void) {}

#endif

static inline int pilotlight_label_set(const char* key, const char* value) {
  return pilotlight_label_set_n(key, value, value ? strlen(value) : 0);
}

#ifdef __cplusplus
}
#endif

#endif
