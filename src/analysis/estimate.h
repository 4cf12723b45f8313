#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "profile/value.h"

namespace pilotlight {

// What the data cannot tell. It is null in JSON.
inline constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

// A value with its 95% interval.
struct Estimate {
  double value = kUnknown;
  double low = kUnknown;
  double high = kUnknown;

  bool has_interval() const { return low <= high; }
  bool Contains(double truth) const { return low <= truth && truth <= high; }
  // `factor` must not be negative.
  Estimate Times(double factor) const { return {value * factor, low * factor, high * factor}; }
};

inline std::optional<std::uint64_t> SamplesOf(const Value& value) {
  return value.has_counts() ? std::optional(value.count) : std::nullopt;
}

}  // namespace pilotlight
