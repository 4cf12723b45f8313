#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/int128.h"
#include "base/result.h"

namespace pilotlight {

enum class Aggregation : std::uint8_t {
  kSum = 0,
  kGauge = 1,  // A snapshot: averaged over time, summed over processes.
};

// What a value measures. The name identifies it within a source.
struct ProfileType {
  std::string name;  // "cpu"
  std::string unit;  // "nanoseconds", "bytes", "count", or a foreign file's own
  Aggregation aggregation = Aggregation::kSum;
  int scale = 0;  // Sums are the true value times 10^scale, for foreign fractions.

  // Measures are facts about a capture (see measures.h). They are stored and queried like any type,
  // with empty stacks, but are not offered as profiles.
  bool is_measure() const { return name.starts_with("__"); }
  bool operator==(const ProfileType&) const = default;
};

// 10^digits, for bringing a sum to a larger scale.
constexpr Int128 PowerOfTen(int digits) { return digits <= 0 ? 1 : 10 * PowerOfTen(digits - 1); }

// A Value's sum in its type's unit.
inline double InUnit(Int128 sum, const ProfileType& type) {
  return static_cast<double>(sum) / static_cast<double>(PowerOfTen(type.scale));
}

// One of the types that Pilotlight captures, or a measure, by name.
std::optional<ProfileType> KnownType(std::string_view name);

// The type that `name` selects, or if it is empty `cpu`, else the first that is no measure. A type
// that was not collected is a kNotFound error that lists those that were.
Result<ProfileType> ChooseType(std::span<const ProfileType> collected, std::string_view name);

}  // namespace pilotlight
