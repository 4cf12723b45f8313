#pragma once

#include <chrono>
#include <cstdint>

#include "base/time.h"

namespace pilotlight {

using Monotonic = std::chrono::steady_clock;  // CLOCK_MONOTONIC, which the kernel stamps with.
using Instant = Monotonic::time_point;

constexpr Instant InstantFromNanos(std::uint64_t nanos) { return Instant(Duration(nanos)); }

}  // namespace pilotlight
