#pragma once

#include "analysis/routines.h"

namespace pilotlight {

// Whether the program asked for it: it is neither start-up nor a runtime's or the kernel's own.
inline bool IsWork(CallerFinder& callers, std::span<const Call> calls) {
  if (callers.IsStartup(calls)) return false;
  const Call last = callers.Strip(calls).back();
  if (last.origin != Call::Origin::kStandIn) return last.kind != FrameKind::kKernel;
  // Where a language's own frames cannot be read, its runtime's are all that its work has.
  const Language language = callers.LanguageOf(calls);
  return callers.ActivityOf(calls) == Activity::kNone &&
         (language == Language::kRuby || language == Language::kPhp ||
          language == Language::kDotNet);
}

}  // namespace pilotlight
