#pragma once

#include <optional>

#include "profile/selector.h"

namespace pilotlight {

// --own and --only-own. They choose no samples, but say how their stacks are read.
struct OwnCode {
  // Own code is then what matches in part, by its function, source file or binary.
  std::optional<Pattern> pattern;
  bool only = false;  // All other frames are hidden.

  // Equal for equal options only.
  std::string Key() const { return fmt::format("{:?} {}", pattern ? pattern->text() : "", only); }
};

}  // namespace pilotlight
