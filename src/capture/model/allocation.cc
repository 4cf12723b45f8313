#include "capture/model/allocation.h"

#include <algorithm>
#include <cmath>

namespace pilotlight {

double Allocation::Chance() const {
  const double intervals = std::max<double>(info.size, 1) / std::max<double>(info.interval, 1);
  const int halvings = std::min(info.halvings, heap::kMaxHalvings);
  return std::ldexp(-std::expm1(-intervals), -halvings) * std::clamp(kept, 1U, kAllKept) / kAllKept;
}

Value Allocation::Bytes(std::uint64_t bytes) const {
  constexpr double kLargestWeight = 0x1p56;
  const double chance = Chance();
  // Rounding to the nearest would count each of the objects that stand for 1.4 as one.
  const double dither = static_cast<double>(info.id >> 40) * 0x1p-24;
  const double weight = std::min(static_cast<double>(bytes) / chance, kLargestWeight);
  const double fraction = weight - std::floor(weight);
  Value value = Value::Sampled(static_cast<std::int64_t>(weight) + (dither < fraction), chance);
  value.variance += fraction * (1 - fraction);
  return value;
}

}  // namespace pilotlight
