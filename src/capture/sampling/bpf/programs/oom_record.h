#pragma once

#include <linux/types.h>

// A process that the kernel killed for want of memory. Plain C.
struct OomRecord {
  __u64 time;
  __u64 peak_pages;  // The most that it ever had resident.
};
