#pragma once

#include "analysis/check/check.h"

namespace pilotlight {

// Adds what the stacks themselves give away: cuts, broken walks, missing names, and a common
// routine at the top.
void CheckStacks(const Profile& profile, const CaptureFacts& facts, Check& check);

}  // namespace pilotlight
