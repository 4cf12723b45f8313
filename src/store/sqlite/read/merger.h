#pragma once

#include "profile/profile.h"
#include "store/sqlite/read/scan.h"

namespace pilotlight::store {

// Sums what the scan finds. Rows are added up by their ids in each dictionary, and only the stacks
// that were met are then given their frames and names. Whenever the sum grows large, `take_part`,
// if given, gets it, and a new one begins.
Result<Profile> MergeScan(Scan& scan, const ProfileType& type, const Query& query,
                          const Split& split, bool with_stacks,
                          const std::function<Result<>(Profile)>& take_part = {});

// The factor that brings a series' sums to the scale of `type`.
Result<Int128> ScaleFactor(const Series& series, const ProfileType& type);

}  // namespace pilotlight::store
