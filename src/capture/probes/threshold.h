#pragma once

#include <array>
#include <cstdint>

#include "capture/events.h"
#include "capture/options.h"

namespace pilotlight {

// The size from which a stream's amounts are always sampled. It stays as low as it can while the
// stream yields no more than a set number of samples a second.
class Threshold {
 public:
  // `shared` is where the BPF programs read it. It is only ever `least` times a power of two, so
  // that weights repeat and store well.
  Threshold(__u64& shared, std::uint64_t least, double samples_per_second, Instant now);

  // One sample of `amount`, taken with `weight`.
  void Note(std::uint64_t amount, std::uint64_t weight);

  // Raises it early if there have been far too many samples since Adjust.
  void Restrain(Instant now);
  // Fits it to what was noted since the last call.
  void Adjust(Instant now);
  // Fits it to an expectation: `count` amounts of this size in every `period`.
  void Expect(std::uint64_t count, std::uint64_t amount, Duration period);

  void SetShare(double share) { share_ = share; }
  std::uint64_t value() const { return *shared_; }

 private:
  std::uint64_t Fitting(Duration elapsed) const;

  __u64* shared_;
  std::uint64_t least_;
  double rate_;
  double share_ = 1;
  Instant since_;
  std::array<double, 65> weights_{};  // By the amounts' number of bits.
  std::uint64_t unchecked_ = 0;
};

// How many samples a second each stream may yield.
double StreamRate(const CaptureOptions& options);

}  // namespace pilotlight
