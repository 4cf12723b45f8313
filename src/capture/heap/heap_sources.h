#pragma once

// The two ways to be told of a sampled allocation. Both give samples with only an `allocation`, for
// the HeapTracker.

#include <memory>
#include <vector>

#include "capture/heap/allocation.h"
#include "capture/probes/probe.h"
#include "capture/sampler.h"

namespace pilotlight {

// Empty if the plan wants none of the kHeapTypes. The live heap is made of allocations, so it
// brings those along.
inline std::vector<ProfileType> PlannedHeapTypes(const TypePlan& plan) {
  const std::span all(kHeapTypes);
  const std::size_t count = plan.WantsAny(all.last(2)) ? all.size() : plan.WantsAny(all) ? 2 : 0;
  std::vector<ProfileType> types;
  for (const std::string_view name : all.first(count)) types.push_back(*KnownType(name));
  return types;
}

// With BPF: a uprobe on the marker of each copy of the library.
std::unique_ptr<Probe> MakeHeapProbe(const CaptureOptions& options, const TypePlan& plan);

// Without: OpenPerfSampler, plus hardware breakpoints on the doorbells, which need no privileges.
Result<std::unique_ptr<Sampler>> OpenPerfSamplerWithHeap(const CaptureOptions& options,
                                                         PerfRights rights, TypePlan& plan);

}  // namespace pilotlight
