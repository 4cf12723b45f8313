#pragma once

#include "analysis/check/check.h"

namespace pilotlight {

// The runtimes of the processes that `query` selects.
Result<std::vector<CaptureFacts::RuntimeSamples>> ReadRuntimeSamples(Source& source,
                                                                     const Query& query);

// Warns of runtimes that could not be read, and of what they do out of a profiler's sight.
void CheckRuntimes(const CaptureFacts& facts, Check& check);

}  // namespace pilotlight
