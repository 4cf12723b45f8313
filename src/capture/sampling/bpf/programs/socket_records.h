#pragma once

// What the BPF programs tell user space about sockets, and about what a wait is on. Plain C.

#include <linux/types.h>

#include "capture/model/wait_target.h"

enum { kThreadStartShift = 24, kThreadStartBits = 28 };

// It travels as one word.
struct WaitSubject {
  __u32 peer;                             // A key of the map `peers`, or zero.
  __u32 target : 32 - kThreadStartBits;   // A WaitTarget.
  __u32 thread_start : kThreadStartBits;  // The low bits of nanoseconds >> kThreadStartShift.
};

struct Clocks {
  __u64 calendar_offset;  // CLOCK_REALTIME less CLOCK_MONOTONIC.
};

struct Peer {
  __u16 family;
  __u16 port;  // In network order.
  char address[108];
};

enum { kMaxScannedDescriptors = 512 };

// Which descriptors the program `read_sockets` is to look at.
struct SocketQuery {
  __u32 pid;
  // One descriptor. If it is negative: a sample of all, for the connections that an event loop
  // watches and that may await a reply.
  __s32 descriptor;
  __u64 random;
};

struct SocketRecord {
  struct WaitSubject subject;
  __u32 descriptor;
  __u32 one_in;
  __u32 position;  // Changes with each byte that is sent or received.
  __u32 is_sure;   // If not, an earlier record with the same position knows better.
};
