#pragma once

#include <cstdint>
#include <optional>

#include "analysis/estimate.h"
#include "profile/profile.h"

namespace pilotlight {

// How complete a profile is. Shares are weighted by the samples' values.
struct Quality {
  std::optional<std::uint64_t> samples;       // Unknown without counts.
  std::optional<std::uint64_t> lost_samples;  // Known only for captured profiles.
  double whole_share = kUnknown;              // Of stacks, those that reach their root.
  double named_share = kUnknown;              // Of frames, those that have a name.
};

// All but the lost samples, which a profile does not hold.
Quality QualityOf(const Profile& profile);

}  // namespace pilotlight
