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

// Finds all but the lost samples, which a profile does not hold. The profile may come in parts.
class QualityMeter {
 public:
  QualityMeter& Add(const Profile& profile);
  Quality Get() const;

 private:
  Value total_;
  // Weighted by the samples' values.
  double stacks_ = 0;
  double whole_ = 0;
  double frames_ = 0;
  double named_ = 0;
};

}  // namespace pilotlight
