#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "base/int128.h"

namespace pilotlight {

// An estimate of an amount, with what is needed to say how sure it is. Values add up field by
// field.
struct Value {
  Int128 sum = 0;           // In the type's unit, times 10^scale.
  std::uint64_t count = 0;  // Observations behind the sum.
  double variance = 0;      // Of the sum. NaN if the origin gave no counts; adding keeps that.

  // One observation that was kept with `probability`; `weight` already makes up for that.
  static Value Sampled(std::int64_t weight, double probability = 0) {
    const auto size = static_cast<double>(weight);
    return {weight, 1, (1 - probability) * size * size};
  }
  // `count` observations of equal weight, such as clock ticks, that total `sum`.
  static Value Ticks(Int128 sum, std::uint64_t count) {
    const auto size = static_cast<double>(sum);
    return {sum, count, count == 0 ? 0 : size * size / static_cast<double>(count)};
  }
  // Measured in full, not sampled.
  static Value Exact(Int128 sum, std::uint64_t count = 1) { return {sum, count, 0}; }
  // From a foreign file that does not say how many observations there were.
  static Value Uncounted(Int128 sum) { return {sum, 0, std::numeric_limits<double>::quiet_NaN()}; }

  // If not, neither `count` nor `variance` may be shown, and no interval.
  bool has_counts() const { return !std::isnan(variance); }

  // The same observations in a smaller unit.
  Value Times(Int128 factor) const {
    if (factor == 1) return *this;
    const auto real = static_cast<double>(factor);
    return {sum * factor, count, variance * real * real};
  }

  Value& operator+=(const Value& other) {
    sum += other.sum;
    count += other.count;
    variance += other.variance;
    return *this;
  }
  friend Value operator+(Value left, const Value& right) { return left += right; }
  bool operator==(const Value& other) const {
    return sum == other.sum && count == other.count &&
           (variance == other.variance || (!has_counts() && !other.has_counts()));
  }
};

}  // namespace pilotlight
