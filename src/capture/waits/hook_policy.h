#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/monotonic.h"

namespace pilotlight {

// Decides whether the scheduler's hooks follow every switch. They time each wait exactly, but cost
// about a microsecond a switch, whoever switches.
class HookPolicy {
 public:
  // `budget` is the share of the machine that the whole capture may take.
  HookPolicy(std::optional<double> budget, int cpus);

  // While they are attached. `switches` is how many each CPU's hooks have seen so far.
  bool ShouldDetach(Instant now, std::span<const std::uint64_t> switches);
  // While they are not, once a batch. `switches` is the machine's total so far.
  bool ShouldAttach(Instant now, std::uint64_t switches);

 private:
  double max_rate_;  // On all CPUs together.
  Instant checked_;
  std::vector<std::uint64_t> switches_;
  std::vector<double> excess_;  // By CPU.
  double total_excess_ = 0;
  std::optional<std::uint64_t> machine_switches_;
  int quiet_batches_ = 0;
};

}  // namespace pilotlight
