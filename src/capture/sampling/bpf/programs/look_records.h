#pragma once

// What the programs that look at threads share with user space. Plain C.

#include "capture/sampling/bpf/programs/shared.h"

enum RunState { kThreadRunning, kThreadRunnable, kThreadBlocked };

// What a thread was doing at one moment. It costs a few loads, since it has no stack.
struct StateSample {
  __u64 time;
  // Where it left user code: a hash of the system call, the instruction and the stack's depth. In
  // one process, waits at one site mostly have the same stack.
  __u64 site;
  __u64 mutex;     // The futex that it waits on, if its value is that of a contended mutex.
  __u32 switches;  // While this stays the same, so does the wait.
  __u32 tid;
  __u32 state;  // A RunState.
  __u32 unused;
};

// Where the clock's ticks find a thread. They hold no reference to it, so they check `kernel_tid`.
struct WatchedThread {
  __u64 task;
  __u64 registers;
  __u64 thread_pointer;
  __u64 main_stack_top;
  __u32 kernel_tid;
  __u32 tid;
};

enum { kMaxWatchedThreads = 2048, kStatesPerTick = 8 };

// User space fills the half of `threads` that is not in use, and then changes `extent`.
struct WatchList {
  __u32 extent;  // Twice the number of threads, plus the half.
  __u32 cursor;
  __u64 round_began;
  struct WatchedThread threads[2 * kMaxWatchedThreads];
};

// A look writes this for each thread, and then a ThreadLook unless it has been blocked since the
// last.
struct LookHeader {
  __u32 tid;
  __u32 has_changed;
};

struct ThreadLook {
  struct StateSample sample;
  struct WatchedThread place;
  __u64 process_key;
  __u64 born;
  __u64 stopped;  // When it last left a CPU.
  __u64 ran;      // The kernel's totals of its time on a CPU, and waiting for one.
  __u64 queued;
  __u64 futex;  // Zero unless its system call is that.
  __u32 futex_operation;
  __u32 futex_value;
  __u32 has_timeout;
  __u32 may_be_lock;
  __u32 stream;
  __u32 waits;  // How often it has blocked.
  __u32 cpu;
  __u32 pid;
  __u32 own_tid;  // In its own PID namespace.
  __u32 is_at_gil;
  char name[16];
};

// What `read_thread` writes.
struct ThreadRecord {
  struct ThreadLook look;
  struct BlockedRecord blocked;
};
