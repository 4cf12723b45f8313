#include "capture/sampling/bpf/tlabs/tlab_schedule.h"

#include <algorithm>
#include <cmath>

namespace pilotlight {
namespace {

constexpr Duration kUsualPeriod = 1s;
constexpr Duration kLongestPeriod = 30s;
constexpr Duration kShortestWindow = 10ms;
constexpr double kLargestDuty = 0.7;  // A shorter pause is not worth detaching for.
// A burst is remembered, since it may come again.
constexpr double kKeptPerSecond = 0.7;
constexpr double kLeastKept = 0.6;  // One brief window may well fall between bursts.

Duration Scaled(Duration duration, double factor) {
  return std::chrono::duration_cast<Duration>(duration * factor);
}

}  // namespace

TlabSchedule::Period TlabSchedule::Next(Rates allowed) {
  Period period{.length = length_, .window = length_};
  length_ = std::min(2 * length_, kUsualPeriod);
  if (allowed.hits < kLargestDuty * hit_rate_) {
    // Strays may take half of what is allowed.
    const double least_hits = std::max(hit_rate_ * ToSeconds(kShortestWindow), strays_) + strays_;
    const double seconds =
        std::clamp(least_hits / allowed.hits, ToSeconds(kUsualPeriod), ToSeconds(kLongestPeriod));
    const double duty = std::max((allowed.hits - strays_ / seconds) / hit_rate_,
                                 ToSeconds(kShortestWindow) / seconds);
    // A period's edges are watched less than its middle, so they must not keep a fixed beat.
    period.length = Scaled(1s, seconds * std::uniform_real_distribution(0.5, 1.5)(random_));
    period.window = Scaled(period.length, duty);
    period.before =
        Scaled(period.length - period.window, std::uniform_real_distribution()(random_));
  }
  constexpr double kLargestThreshold = 0x1p40;
  const double threshold = byte_rate_ * period.duty() / allowed.samples;
  period.threshold = std::llround(std::clamp(threshold, 1.0, kLargestThreshold));
  period.samples = std::ceil(allowed.samples * ToSeconds(period.length));
  return period;
}

void TlabSchedule::Observe(const Period& period, std::uint64_t hits, std::uint64_t bytes,
                           std::uint64_t strays) {
  const double kept = std::max(std::pow(kKeptPerSecond, ToSeconds(period.length)), kLeastKept);
  strays_ = kept * strays_ + (1 - kept) * static_cast<double>(strays);
  const auto update = [&](double& rate, std::uint64_t count) {
    const double seen = static_cast<double>(count) / ToSeconds(period.window);
    rate = std::max(seen, kept * rate + (1 - kept) * seen);
  };
  update(hit_rate_, hits);
  update(byte_rate_, bytes);
}

}  // namespace pilotlight
