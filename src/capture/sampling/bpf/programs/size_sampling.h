#pragma once

// Sampling by size: what reaches the threshold is always kept, and smaller amounts in proportion.

#include "capture/sampling/bpf/programs/maps.h"

enum { kWholeGap = 1 << 20 };

// Between half and one and a half thresholds, so that no loop falls in step with the samples.
static __always_inline __u32 DrawGap(void) {
  return kWholeGap / 2 + bpf_get_prandom_u32() % kWholeGap;
}

// What is left of a gap at a random moment, so that a thread's first amounts are treated fairly.
static __always_inline __u32 DrawFirstGap(void) {
  const __s32 sum = (__s32)(bpf_get_prandom_u32() % (2 * kWholeGap) + DrawGap()) - 2 * kWholeGap;
  return (sum < 0 ? -sum : sum) + 1;
}

// The weight with which to sample `amount`, or zero. `until_sample` belongs to one thread or CPU
// and starts at zero. Counting down, where a coin could be tossed, keeps its total nearly exact.
static __always_inline __u64 SampleBySize(__u32* until_sample, __u64 amount, __u64 stream) {
  const struct Tuning* tuned = Element(&tuning, 0);
  if (!tuned || amount == 0) return 0;
  barrier_var(stream);  // Linux 6.1 does not carry a bound over to a copy that was spilled before.
  if (stream >= kStreamCount) return 0;
  const __u64 threshold = tuned->thresholds[stream];
  if (threshold == 0) return 0;
  if (amount >= threshold) return amount;
  // Rounded by the amount's own low bits, which are noise, so that tiny amounts still add up.
  const __u64 noise = amount * 0x9e3779b97f4a7c15 >> 44;  // Below kWholeGap.
  const __u64 step = (amount * kWholeGap + noise * threshold / kWholeGap) / threshold;
  __s64 left = (__s64)(*until_sample != 0 ? *until_sample : DrawFirstGap()) - (__s64)step;
  __u64 weight = 0;
  for (int hit = 0; hit < 2 && left <= 0; ++hit) {
    weight += threshold;
    left += DrawGap();
  }
  *until_sample = left;
  return weight;
}
