#pragma once

#include <optional>
#include <string>

namespace pilotlight {

// Why a preloaded library would not see a program's allocations.
struct PreloadObstacle {
  std::string reason;    // Follows the program's name: "is linked statically".
  bool harmful = false;  // The program would fail or complain if it were tried anyway.
};

// Examines what `command` would run: the file on PATH, or its script's interpreter. Nothing if all
// is well, or if it cannot be told.
std::optional<PreloadObstacle> FindPreloadObstacle(const std::string& command);

}  // namespace pilotlight
