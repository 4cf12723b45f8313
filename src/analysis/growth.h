#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "profile/own_code.h"
#include "profile/profile.h"
#include "profile/service_id.h"

namespace pilotlight {

// Which stacks of a gauge, such as the live heap, held more at the end of a process's time than at
// its start. It does not judge: a cache that filled has grown too. `findings` tells the leaks.
struct Growth {
  struct Site {
    ServiceId service;
    std::string function;            // The innermost of the user's own. Empty without a stack.
    std::vector<std::string> stack;  // Root first.
    std::vector<double> values;      // The average in each step that has a snapshot.
    double gain = 0;                 // Summed over processes, so a restart does not undo it.
    bool growing = false;            // Still, when some process was last seen.
  };

  ProfileType type;
  std::vector<Time> times;  // The starts of those steps.
  std::vector<Site> sites;  // The one that grew most first.
  std::vector<std::string> notes;
};

// The profile is a gauge's, with time blocks, and split by the labels that tell processes apart. A
// zero limit keeps all.
Growth ComputeGrowth(const Profile& profile, std::size_t limit, const OwnCode& own = {});

}  // namespace pilotlight
