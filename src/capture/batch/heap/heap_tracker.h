#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "capture/batch/heap/allocation_stacks.h"
#include "capture/batch/heap/probed_heaps.h"
#include "capture/options.h"
#include "capture/sampling/heap_source.h"
#include "capture/sampling/sampler.h"
#include "capture/unwinding/unwinder.h"

namespace pilotlight {

// Finds the processes that have libpilotlight-heap.so, and turns their sampled allocations and
// tables of live blocks into the kHeapTypes. Where the options ask, it has the other processes
// probed. It does nothing unless the sampler collects those types.
class HeapTracker {
 public:
  HeapTracker(const CaptureOptions& options, Sampler& sampler, ProcessTable& processes,
              CodeFiles& files, Unwinder& unwinder);

  // Once the target's processes are in the table.
  void Start(Instant now);

  // Both in time order, each event after the process table has had it. A sample has an allocation.
  void Apply(const ProcessEvent& event, Instant now);
  void Add(AttributedSample sample, Instant now);

  // Takes the snapshots that are due, and returns when the next is. Call it after draining.
  Instant Maintain(Instant now);
  // At the end of a batch: reports the live heaps up to `now`.
  void Flush(Instant now);
  // Likewise, for the last time.
  void Finish(Instant now);

  // Blocks that the libraries had no room for, since the last call.
  std::uint64_t TakeLost() { return std::exchange(lost_, 0); }

 private:
  struct Heap {
    std::shared_ptr<Process> process;
    std::shared_ptr<const HeapLibrary> library;
    RuntimeAddress table;
    std::shared_ptr<AllocationStacks> stacks = std::make_shared<AllocationStacks>();
    // A snapshot holds until the next. By then the stacks of its newest blocks have arrived too.
    std::optional<HeapSnapshot> snapshot;
    Instant snapshot_time;
    Instant found;
    Instant due;
  };

  void ProbeOthers();
  void Search(Instant now);
  Heap* Find(const std::shared_ptr<Process>& process, Instant now);
  Result<Heap> Open(const std::shared_ptr<Process>& process, const Space::Mapping& code);
  void Fork(const ProcessEvent& event, Instant now);
  void TakeSnapshot(Heap& heap, Instant now);
  void Report(Heap& heap, Instant until, Instant now);
  void SnapshotAll(Instant now);
  void WarnOnce(int pid, const Error& error);

  CaptureOptions options_;
  HeapSource* source_;  // Null unless allocations are collected.
  ProcessTable& processes_;
  Unwinder& unwinder_;
  bool wants_live_;
  ProbedHeaps probed_;

  HeapLibraries libraries_;
  std::shared_ptr<const HeapLibrary> own_library_;
  std::unordered_map<int, Heap> heaps_;
  std::unordered_map<int, Instant> watched_since_;  // Children inherit that from then on.
  std::uint64_t searched_version_ = 0;              // Of the newest address space looked at.

  Instant last_round_;  // When all were last read together.
  std::size_t origin_count_ = 0;
  std::size_t origins_since_round_ = 0;
  std::uint32_t min_kept_ = Allocation::kAllKept;
  std::uint64_t lost_ = 0;
  bool warned_ = false;
};

}  // namespace pilotlight
