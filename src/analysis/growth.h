#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace pilotlight {

// Which stacks of a gauge, such as the live heap, hold more at the end than at the start. It does
// not judge: a cache that filled has grown too. `findings` tells the leaks.
struct Growth {
  struct Site {
    std::string function;            // The innermost one that is not the allocator.
    std::vector<std::string> stack;  // Root first.
    std::vector<double> values;      // The average in each step that has a snapshot.
  };

  ProfileType type;
  std::vector<Time> times;  // The starts of those steps.
  std::vector<Site> sites;  // The one that grew most first.
  std::vector<std::string> notes;
};

// The profile is a gauge's, with time blocks. A zero limit keeps all.
Growth ComputeGrowth(const Profile& profile, std::size_t limit);

}  // namespace pilotlight
