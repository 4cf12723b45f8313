#pragma once

// Long loops, in a form that the BPF verifier checks only once. Plain C.
//
//   LOOP_BODY(Step, Type, state) { ... }   Sees `struct Type* state` and `index`. Nonzero stops.
//   REPEAT(Step, state, limit);

#include <linux/types.h>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define LOOP_STEP(name, Type, state)                                                          \
  static inline __attribute__((always_inline)) long name(__u32 index __attribute__((unused)), \
                                                         struct Type* state)

#if !defined(__bpf__)

#define LOOP_BODY LOOP_STEP
#define REPEAT(name, state, limit) \
  for (__u32 turn = 0; turn < (limit) && name(turn, state) == 0;) ++turn

#elif !defined(BASIC_BPF)

#define LOOP_BODY(name, Type, state)                                                     \
  LOOP_STEP(name, Type, state);                                                          \
  static long name##Turn(__u32 index, struct Type** held) { return name(index, *held); } \
  LOOP_STEP(name, Type, state)

#define REPEAT(name, state, limit)                \
  do {                                            \
    __typeof__(state) held = state;               \
    bpf_loop(limit, name##Turn, (void*)&held, 0); \
  } while (0)

#else

// Linux 5.10 has no bpf_loop, and follows every turn of a plain loop. But it checks a global
// function only once, if that takes nothing but numbers. So each turn finds the state again, from
// its `slot`, through a function named TypeAt.
enum { kTurnsPerBlock = 64, kMaxTurns = 4096 };

#define LOOP_BODY(name, Type, state)                                          \
  LOOP_STEP(name, Type, state);                                               \
  __noinline int name##Turn(__u32 slot, __u32 index) {                        \
    struct Type* found = Type##At(slot);                                      \
    return !found || name(index, found);                                      \
  }                                                                           \
  __noinline int name##Block(__u32 slot, __u32 first, __u32 limit) {          \
    _Pragma("nounroll") for (__u32 turn = 0; turn < kTurnsPerBlock; ++turn) { \
      if (first + turn >= limit || name##Turn(slot, first + turn)) return 1;  \
    }                                                                         \
    return 0;                                                                 \
  }                                                                           \
  LOOP_STEP(name, Type, state)

#define REPEAT(name, state, limit)                                                          \
  _Pragma("nounroll") for (__u32 first = 0;                                                 \
                           first < kMaxTurns && !name##Block((state)->slot, first, limit);) \
      first += kTurnsPerBlock

#endif
// NOLINTEND(bugprone-macro-parentheses)
