#include "capture/waits/hook_policy.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace pilotlight {
namespace {

constexpr double kSecondsPerSwitch = 1e-6;
constexpr double kBudgetShare = 0.15;
constexpr double kBurstSeconds = 2;
// Whatever the budget, a program that switches this often on one CPU would be slowed noticeably.
constexpr double kMaxRatePerCpu = 100'000;
constexpr double kMaxBurstPerCpu = 20'000;
constexpr int kQuietBatches = 3;

}  // namespace

HookPolicy::HookPolicy(std::optional<double> budget, int cpus)
    : max_rate_(budget ? *budget * kBudgetShare * cpus / kSecondsPerSwitch : HUGE_VAL) {}

bool HookPolicy::ShouldDetach(Instant now, std::span<const std::uint64_t> switches) {
  const double elapsed = ToSeconds(now - std::exchange(checked_, now));
  if (switches_.empty()) {
    switches_.assign(switches.begin(), switches.end());
    excess_.assign(switches.size(), 0);
    total_excess_ = 0;
    return false;
  }
  bool is_too_many = false;
  for (std::size_t cpu = 0; cpu < switches.size(); ++cpu) {
    const auto added =
        static_cast<double>(switches[cpu] - std::exchange(switches_[cpu], switches[cpu]));
    excess_[cpu] = std::max(excess_[cpu] + added - kMaxRatePerCpu * elapsed, 0.0);
    is_too_many |= excess_[cpu] > kMaxBurstPerCpu;
    total_excess_ += added;
  }
  total_excess_ = std::isinf(max_rate_) ? 0 : std::max(total_excess_ - max_rate_ * elapsed, 0.0);
  if (!is_too_many && total_excess_ <= max_rate_ * kBurstSeconds) return false;
  switches_.clear();
  machine_switches_.reset();
  quiet_batches_ = 0;
  return true;
}

bool HookPolicy::ShouldAttach(Instant now, std::uint64_t switches) {
  const double elapsed = ToSeconds(now - std::exchange(checked_, now));
  const std::optional<std::uint64_t> before = std::exchange(machine_switches_, switches);
  if (!before) return false;
  const double rate = static_cast<double>(switches - *before) / elapsed;
  quiet_batches_ = rate < std::min(max_rate_, kMaxRatePerCpu) / 2 ? quiet_batches_ + 1 : 0;
  return quiet_batches_ >= kQuietBatches;
}

}  // namespace pilotlight
