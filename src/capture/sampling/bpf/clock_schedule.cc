#include "capture/sampling/bpf/clock_schedule.h"

#include <algorithm>
#include <cmath>

namespace pilotlight {
namespace {

constexpr double kMinDetuning = 0.05;
constexpr double kMaxDetuning = 0.3;
constexpr double kMinTicksPerInterval = 1.25 / kMinDetuning;
constexpr double kMinIntervalSeconds = 0.25;  // A change interrupts every CPU.
constexpr double kIntervalSpread = 0.3;

Duration FromSeconds(double seconds) { return Duration(std::llround(1e9 * seconds)); }

}  // namespace

Duration ClockSchedule::Draw(double rate, std::span<Duration> periods) {
  const double seconds = std::max(kMinIntervalSeconds, kMinTicksPerInterval / rate);
  std::uniform_real_distribution detuning(kMinDetuning, kMaxDetuning);
  // Fast and slow take turns, in time and among the CPUs, which keeps the number of samples steady.
  bool is_fast = starts_fast_ = !starts_fast_;
  for (Duration& period : periods) {
    const double factor = is_fast ? 1 + detuning(random_) : 1 - detuning(random_);
    // Restarting the clock loses half a tick on average, which the rate makes up for.
    period = FromSeconds(1 / (rate * factor + 0.5 / seconds));
    is_fast = !is_fast;
  }
  std::uniform_real_distribution spread(1 - kIntervalSpread, 1 + kIntervalSpread);
  return FromSeconds(seconds * spread(random_));
}

}  // namespace pilotlight
