#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "profile/profile.h"

namespace pilotlight {

// A profile's sums as pprof and OTLP hold them: in 64 bits and without fractions.
struct WholeValues {
  std::string unit;
  std::vector<std::int64_t> sums;  // By row.
  // The number of samples is known, and is not what `sums` holds already.
  bool with_counts = false;
  std::int64_t period = 0;  // The mean weight of a sample; zero if unknown.
  std::vector<std::string> notes;

  // Fractions of time become nanoseconds. Others are rounded so that the total stays nearest.
  static Result<WholeValues> Of(const Profile& profile);
};

}  // namespace pilotlight
