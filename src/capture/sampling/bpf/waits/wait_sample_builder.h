#pragma once

// Turns the kernel's records of waits into samples of offcpu, runqueue and lock. Any wait on a
// futex that may be a lock is reported as one; WaitLabeler drops those that are not.

#include <vector>

#include "capture/model/events.h"
#include "capture/sampling/bpf/programs/shared.h"
#include "capture/sampling/bpf/waits/wait_subjects.h"

namespace pilotlight {

// Those that are collected. `blame` implies `lock`.
struct WaitTypes {
  bool offcpu = false;
  bool runqueue = false;
  bool lock = false;
  bool blame = false;
};

WaitInfo WaitInfoOf(const WaitDetails& details, WaitSubjects& subjects);

// Gives a sample of a wait that has lasted `length` the label of profile/long_wait.h, if any.
void MarkLength(Duration length, RawSample& sample);

// `sample` has the waiter's stack and its WaitInfo, and `weight` is for SampledAmount.
void AddWaitSamples(WaitTypes types, const WaitDetails& details, std::uint64_t weight,
                    const RawSample& sample, std::vector<RawSample>& samples);

}  // namespace pilotlight
