#include "profile/frame.h"

#include <array>

namespace pilotlight {

std::string_view CutReason(Cut cut) {
  constexpr std::array<std::string_view, kCutCount> kReasons{
      "", "no unwind info", "unreadable stack", "too deep", "stack too large", "unknown runtime"};
  return kReasons.at(static_cast<int>(cut));
}

}  // namespace pilotlight
