#pragma once

// Samples on each CPU's clock event, on hardware counters and on page faults.

#include "capture/sampling/bpf/programs/sample.h"
#ifndef BASIC_BPF
#include "capture/sampling/bpf/programs/state_samples.h"
#endif

enum { kWeightStepsPerPeriod = 8, kLongestTickInPeriods = 4 };

// User space keeps changing the period, and each change restarts the timer, so a tick stands for
// the time since the last. Few distinct weights store well; the remainder goes to the next tick.
static __always_inline __u64 TickWeight(__u64 now) {
  struct Scratch* scratch = Element(&scratches, ScratchIndex(kContextInterrupt));
  const struct Tuning* tuned = Element(&tuning, 0);
  if (!scratch || !tuned) return 0;
  const __u64 period = tuned->clock_period;
  __u64 elapsed = now - scratch->last_tick;
  scratch->last_tick = now;
  // The first tick, or the CPU was taken from the whole machine.
  if (elapsed > kLongestTickInPeriods * period) elapsed = period;
  elapsed += scratch->remainder;
  scratch->remainder = elapsed % (period / kWeightStepsPerPeriod);
  return elapsed - scratch->remainder;
}

static __always_inline void SampleInterrupted(struct PerfEventContext* event, enum SampleKind kind,
                                              __u64 now, __u64 weight) {
  struct task_struct* task = CurrentTask();
  const __u32 pid = CurrentTarget(task);
  if (pid == 0 || weight == 0) return;
  struct Scratch* scratch = BeginSample(kContextInterrupt, kind, task, pid, now);
  if (!scratch) return;
  struct SampleRecord* sample = &scratch->record.sample;
  const __u64 ip = event->registers.ip;
  sample->weight = weight;
  if (kind == kSampleCounter) {
    sample->details[0] = bpf_get_attach_cookie(event);
    sample->details[1] = ip;  // A precise event knows better than the interrupt where it happened.
  }
  if ((__s64)ip < 0) {
    AddKernelStack(scratch, event);
    AddLinkRegister(scratch, &event->registers);
  }
  FinishSample(sample->scratch);
}

SEC("perf_event")
int on_clock(struct PerfEventContext* event) {
  const __u64 now = bpf_ktime_get_ns();
  SampleInterrupted(event, kSampleClock, now, TickWeight(now));
#ifndef BASIC_BPF
  SampleStates(now);
#endif
  return 0;
}

SEC("perf_event")
int on_counter(struct PerfEventContext* event) {
  SampleInterrupted(event, kSampleCounter, bpf_ktime_get_ns(), event->sample_period);
  return 0;
}

SEC("perf_event")
int on_fault(struct PerfEventContext* event) {
  const struct Tuning* tuned = Element(&tuning, 0);
  if (!tuned) return 0;
  const __u64 subsampling = tuned->fault_subsampling;
  if (bpf_get_prandom_u32() % subsampling != 0) return 0;
  SampleInterrupted(event, kSampleFault, bpf_ktime_get_ns(), subsampling * kFaultStride);
  return 0;
}
