#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pilotlight {

// One thing that capture can use, as tried on this machine by this user.
struct Capability {
  std::string_view name;  // Stable, for scripts.
  std::string_view gives;
  bool ok = false;
  std::string cost;    // Of going without.
  std::string remedy;  // With the cause.
};

// Tries each for real, on this process alone. Without the first, nothing can be captured.
std::vector<Capability> Diagnose();

}  // namespace pilotlight
