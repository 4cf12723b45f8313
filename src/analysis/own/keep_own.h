#pragma once

#include "profile/own_code.h"
#include "profile/profile.h"

namespace pilotlight {

// The same samples with only their own frames, as CallerFinder::OwnFrames gives them. Frames keep
// their lines, but not their addresses.
Profile KeepOwnFrames(const Profile& profile, const OwnCode& own);

}  // namespace pilotlight
