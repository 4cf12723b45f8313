#pragma once

// What programs/tlabs.h and user space both see. Plain C.

#include <linux/types.h>

enum { kMaxWatchedJvms = 256 };

// One JVM's. Its probes are attached for windows of time, and their cookie is its index.
struct TlabSlot {
  __u64 window;     // Counts the attachments.
  __u64 until;      // Hits count before this time.
  __u64 threshold;  // A hit that stands for this many bytes is always sampled.
  __u32 allocated_bytes_offset;
  __u32 duty;   // The share of the time that is watched, out of kFullDuty.
  __u64 quota;  // After each so many samples, the threshold doubles.
  // The programs add to these.
  __u64 hits;
  __u64 strays;  // Hits outside a window, while the probes were being attached or removed.
  __u64 bytes;
  __u64 samples;
};

enum { kFullDuty = 1 << 16 };

// The details of a kSampleTlab. The record's weight is the bytes that the hit stands for.
struct TlabDetails {
  __u64 klass;
  __u64 size;       // Of the object.
  __u64 threshold;  // It was sampled with a chance of weight / threshold.
  __u32 duty;
  __u32 earlier;  // Samples in the same window.
};
