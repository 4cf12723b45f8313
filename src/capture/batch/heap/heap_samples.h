#pragma once

// Turns what is known of allocations into samples of the kHeapTypes.

#include "capture/batch/heap/allocation_stacks.h"
#include "capture/unwinding/unwinder.h"

namespace pilotlight {

// `sample` has an allocation.
void AddAllocation(AttributedSample sample, Unwinder& unwinder, Instant now);

// What `process` held between `from` and `until`.
void AddLiveHeap(std::vector<AllocationStacks::LiveTotal> totals,
                 const std::shared_ptr<Process>& process, Instant from, Instant until,
                 Unwinder& unwinder, Instant now);

}  // namespace pilotlight
