#pragma once

#include "analysis/check/check.h"

namespace pilotlight {

// Warns of runtimes that could not be read, and of what they do out of a profiler's sight.
void CheckRuntimes(const CaptureFacts& facts, Check& check);

}  // namespace pilotlight
