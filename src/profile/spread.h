#pragma once

// A sum is spread evenly over its sample's span.

#include <algorithm>
#include <vector>

#include "base/time.h"
#include "profile/value.h"

namespace pilotlight {

// What falls into `part` of a value that is spread over `whole`, which holds it and is not empty.
// The sums and counts of adjacent parts add up exactly.
inline Value PartOf(const Value& value, TimeRange whole, TimeRange part) {
  if (part == whole) return value;
  const Int128 length = whole.length().count();
  const auto until = [&](Int128 amount, Time time) {
    const Int128 elapsed = (time - whole.from).count();
    return amount / length * elapsed +
           (amount % length * elapsed + length / 2 * (amount < 0 ? -1 : 1)) / length;
  };
  return {until(value.sum, part.to) - until(value.sum, part.from),
          static_cast<std::uint64_t>(until(value.count, part.to) - until(value.count, part.from)),
          value.variance * ToSeconds(part.length()) / ToSeconds(whole.length())};
}

// Sorts the ranges, and joins those that touch.
inline void Unite(std::vector<TimeRange>& ranges) {
  std::ranges::sort(ranges, {}, &TimeRange::from);
  std::size_t kept = 0;
  for (const TimeRange range : ranges) {
    if (kept > 0 && range.from <= ranges[kept - 1].to) {
      ranges[kept - 1] = ranges[kept - 1].Hull(range);
    } else {
      ranges[kept++] = range;
    }
  }
  ranges.resize(kept);
}

}  // namespace pilotlight
