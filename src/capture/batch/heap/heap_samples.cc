#include "capture/batch/heap/heap_samples.h"

namespace pilotlight {

void AddAllocation(AttributedSample sample, Unwinder& unwinder, Instant now) {
  const Allocation allocation = *sample.raw.allocation;
  sample.raw.type = "alloc";
  sample.raw.value = allocation.Bytes(allocation.info.size);
  unwinder.Add(sample, now);
  sample.raw.type = "alloc_objects";
  sample.raw.value = allocation.Objects();
  unwinder.Add(std::move(sample), now);
}

void AddLiveHeap(std::vector<AllocationStacks::LiveTotal> totals,
                 const std::shared_ptr<Process>& process, Instant from, Instant until,
                 Unwinder& unwinder, Instant now) {
  // A gauge is averaged over the time that has samples, so an empty heap needs one too.
  if (totals.empty()) {
    const RawSample raw{.pid = process->pid, .stack = std::make_shared<RawStack>()};
    totals.push_back({{raw, process, process->space}});
  }
  for (auto& [sample, bytes, objects] : totals) {
    sample.raw.tid = 0;  // A block outlives its thread.
    sample.raw.time = from;
    sample.raw.span = until - from;
    sample.raw.type = "heap";
    sample.raw.value = bytes;
    unwinder.Add(sample, now);
    sample.raw.type = "heap_objects";
    sample.raw.value = objects;
    unwinder.Add(std::move(sample), now);
  }
}

}  // namespace pilotlight
