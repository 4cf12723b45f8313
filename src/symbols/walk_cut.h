#pragma once

// Where the unwinder meets the model, for capture and for perf.data alike.

#include "profile/frame.h"
#include "unwind/walker.h"

namespace pilotlight {

constexpr Cut CutOf(WalkEnd end) {
  switch (end) {
    case WalkEnd::kRoot:
      return Cut::kWhole;
    case WalkEnd::kUnreadableStack:
      return Cut::kUnreadableStack;
    case WalkEnd::kTooDeep:
      return Cut::kTooDeep;
    case WalkEnd::kStackTooLarge:
      return Cut::kStackTooLarge;
    case WalkEnd::kNoUnwindInfo:
    case WalkEnd::kPaused:
      break;
  }
  return Cut::kNoUnwindInfo;
}

}  // namespace pilotlight
