#pragma once

#include "capture/model/allocation.h"
#include "capture/sampling/heap_library.h"
#include "capture/sampling/type_plan.h"

namespace pilotlight {

// A process whose allocations a sampler is asked to report.
struct HeapWatch {
  int pid = 0;                  // Zero for any that may yet load the library.
  bool watched_before = false;  // It was asked for this process before, or for an ancestor.
  std::shared_ptr<const HeapLibrary> library;
};

// An event source for the allocations that libpilotlight-heap.so samples: a uprobe with BPF, and
// hardware breakpoints without. Its samples have only an `allocation`, for the HeapTracker.
class HeapSource {
 public:
  virtual ~HeapSource() = default;
  virtual Result<> WatchHeap(const HeapWatch& user) = 0;
};

// Empty if the plan wants none of the kHeapTypes. The live heap is made of allocations, so it
// brings those along.
inline std::vector<ProfileType> PlannedHeapTypes(const TypePlan& plan) {
  const std::span all(kHeapTypes);
  const std::size_t count = plan.WantsAny(all.last(2)) ? all.size() : plan.WantsAny(all) ? 2 : 0;
  std::vector<ProfileType> types;
  for (const std::string_view name : all.first(count)) types.push_back(*KnownType(name));
  return types;
}

}  // namespace pilotlight
