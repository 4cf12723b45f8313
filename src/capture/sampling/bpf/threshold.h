#pragma once

#include <array>
#include <cstdint>

#include "capture/model/events.h"
#include "capture/options.h"

namespace pilotlight {

// Adapts the threshold for sampling by size (programs/size_sampling.h). A wait or a disk request at
// or above it is always sampled, and a smaller one in proportion to its size. It stays as low as it
// can while its stream yields no more than a set number of samples a second.
class Threshold {
 public:
  // `shared` is where the BPF programs read it. It is only ever `min` times a power of two, so
  // that weights repeat and store well.
  Threshold(__u64& shared, std::uint64_t min, double samples_per_second, Instant now);

  // One sample of `amount`, taken with `weight`.
  void Observe(std::uint64_t amount, std::uint64_t weight);

  // Raises it early if there have been far too many samples since Adjust.
  void RaiseIfFlooded(Instant now);
  // Fits it to what was observed since the last call.
  void Adjust(Instant now);
  // Fits it to an expectation: `count` amounts of this size in every `period`.
  void Expect(std::uint64_t count, std::uint64_t amount, Duration period);

  void SetShare(double share) { share_ = share; }
  std::uint64_t value() const { return *shared_; }

 private:
  std::uint64_t Fitting(Duration elapsed) const;

  __u64* shared_;
  std::uint64_t min_;
  double rate_;
  double share_ = 1;
  Instant since_;
  std::array<double, 65> weights_{};  // By the amounts' number of bits.
  std::uint64_t unchecked_ = 0;
};

// How many samples a second each stream may yield.
double StreamRate(const CaptureOptions& options);

}  // namespace pilotlight
