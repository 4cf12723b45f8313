#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/int128.h"

namespace pilotlight {

// A number from a file, exactly: digits / 10^scale.
struct Decimal {
  static constexpr int kMaxScale = 9;

  Int128 digits = 0;
  int scale = 0;  // No larger than needed.

  // "12", "-0.25" or "1.5e3", rounded to kMaxScale places. Nothing from 10^20 on, so that no sum of
  // them can overflow.
  static std::optional<Decimal> Parse(std::string_view text);
  // The shortest decimal that gives this double, so 0.01 is one hundredth.
  static std::optional<Decimal> Of(double number);

  // The digits at a scale that is at least this one's.
  Int128 DigitsAt(int larger_scale) const;

  friend Decimal operator-(Decimal left, Decimal right);
  bool operator==(const Decimal&) const = default;
};

// The length of "seconds", "ms" and the like. Nothing if the unit is not one of time.
std::optional<std::int64_t> NanosPerUnit(std::string_view unit);

}  // namespace pilotlight
