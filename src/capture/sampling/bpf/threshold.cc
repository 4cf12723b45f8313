#include "capture/sampling/bpf/threshold.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/proc_fs.h"

namespace pilotlight {
namespace {

constexpr std::uint64_t kLargest = 1ULL << 42;  // The programs' arithmetic holds up to here.

}  // namespace

Threshold::Threshold(__u64& shared, std::uint64_t min, double samples_per_second, Instant now)
    : shared_(&shared), min_(min), rate_(samples_per_second), since_(now) {
  shared = min;
}

void Threshold::Observe(std::uint64_t amount, std::uint64_t weight) {
  weights_[std::bit_width(amount)] += static_cast<double>(weight);
  ++unchecked_;
}

std::uint64_t Threshold::Fitting(Duration elapsed) const {
  for (std::uint64_t candidate = min_;; candidate *= 2) {
    double samples = 0;
    for (std::size_t bits = 0; bits < weights_.size(); ++bits) {
      samples += weights_[bits] / std::max<double>(std::ldexp(0.75, bits), candidate);
    }
    if (samples <= rate_ * share_ * ToSeconds(elapsed) || candidate * 2 > kLargest)
      return candidate;
  }
}

void Threshold::RaiseIfFlooded(Instant now) {
  if (unchecked_ < rate_ * share_ / 2) return;
  unchecked_ = 0;
  *shared_ = std::max(value(), Fitting(std::max<Duration>(now - since_, 10ms)));
}

void Threshold::Adjust(Instant now) {
  // A quiet spell is no reason to be flooded by the next burst, so it comes down in steps.
  *shared_ = std::max(Fitting(now - since_), value() / 4);
  weights_ = {};
  unchecked_ = 0;
  since_ = now;
}

void Threshold::Expect(std::uint64_t count, std::uint64_t amount, Duration period) {
  Observe(amount, count * amount);
  *shared_ = Fitting(period);
  weights_ = {};
}

double StreamRate(const CaptureOptions& options) {
  // A recording is short and watched, so it gets the detail; what is always on must be cheap.
  const double per_hertz = options.overhead_budget ? 0.5 : 5;
  return std::min(options.frequency, 1000) * per_hertz * std::max(OnlineCpus().size() / 4.0, 1.0);
}

}  // namespace pilotlight
