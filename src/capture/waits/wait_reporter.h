#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "capture/sampling/bpf/waits/wait_sample_builder.h"
#include "capture/waits/wait_stacks.h"

namespace pilotlight {

// Turns estimates of waits into samples of offcpu, runqueue and lock, with the stacks that were
// read.
class WaitReporter {
 public:
  // Each kind of wait yields at most `max_samples` a batch.
  WaitReporter(WaitTypes types, double max_samples, const WaitStacks& stacks,
               const ProcessTable& processes, Unwinder& unwinder)
      : types_(types),
        max_samples_(max_samples),
        stacks_(stacks),
        processes_(processes),
        unwinder_(unwinder) {}

  // An estimate whose site has no stack yet is kept for a later call, unless this is the last.
  void Report(std::vector<WaitEstimate> estimates, Instant now, bool is_last);

 private:
  struct Part {
    const WaitEstimate* estimate;
    SharedSample stack;
    Value value;
  };

  static void Split(const WaitEstimate& estimate, const WaitStacks::Found& found,
                    std::vector<Part>& parts);
  SharedSample Placeholder(const WaitEstimate& estimate, Instant now);
  void Thin(std::vector<Part>& parts);
  void Emit(const Part& part, Instant now);

  WaitTypes types_;
  double max_samples_;
  const WaitStacks& stacks_;
  const ProcessTable& processes_;
  Unwinder& unwinder_;
  std::vector<WaitEstimate> without_stack_;
  std::mt19937_64 random_{std::random_device()()};
};

}  // namespace pilotlight
