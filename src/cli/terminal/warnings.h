#pragma once

#include "analysis/check/check.h"
#include "cli/terminal/terminal.h"

namespace pilotlight {

// Each with its remedy below it.
inline void PrintWarnings(Terminal& terminal, const Check& check) {
  for (const Check::Warning& warning : check.warnings) {
    terminal.Write("warning: ", Tone::kCaution).Line(warning.message, Tone::kPlain, 9);
    terminal.Write(" remedy: ", Tone::kFaint).Line(warning.remedy, Tone::kPlain, 9);
  }
}

}  // namespace pilotlight
