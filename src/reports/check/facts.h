#pragma once

#include "analysis/check/check.h"
#include "query/stacks.h"

namespace pilotlight {

// What the profiler noted about the captures behind `stacks`, which were read for `selection`.
// That names its type, and has no filter.
Result<CaptureFacts> ReadCaptureFacts(Querier& querier, const Selection& selection,
                                      const Stacks& stacks);

// Adds a note on how much of their resident memory the services with a sampled heap hold in it.
Result<> CompareWithResident(Querier& querier, const Selection& selection, Check& check);

}  // namespace pilotlight
