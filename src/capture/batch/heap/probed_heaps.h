#pragma once

#include <memory>
#include <vector>

#include "capture/batch/heap/probed_blocks.h"
#include "capture/batch/heap/python_objects.h"
#include "capture/options.h"
#include "capture/process/resident_sizes.h"
#include "capture/sampling/sampler.h"
#include "capture/unwinding/unwinder.h"

namespace pilotlight {

// The kHeapTypes of processes that do not have libpilotlight-heap.so, through probes from outside.
// Their `heap` is what they have allocated since, and still hold.
class ProbedHeaps {
 public:
  ProbedHeaps(const CaptureOptions& options, const Sampler& sampler, CodeFiles& files,
              Unwinder& unwinder, bool wants_live);

  bool is_available() const { return allocators_ != nullptr; }
  // Earlier ones are preferred where not all can be probed.
  void Follow(std::shared_ptr<Process> process);

  // False if the sample is not from these probes.
  bool Add(const AttributedSample& sample, Instant now);
  // Returns when it is next due. Call it after draining.
  Instant Maintain(Instant now);
  // At the end of a batch: reports the live heaps up to `now`.
  void Flush(Instant now);
  // After the last: removes the probes, and says what they cost.
  void Finish();

 private:
  struct Heap {
    std::shared_ptr<Process> process;
    bool is_probed = false;  // Else its binaries are still being read.
    bool has_warned = false;
    ProbedBlocks blocks;
    std::unique_ptr<PythonObjects> objects;
    Instant start;
    Instant reported;
    double first_resident = 0;
  };

  // False until the binaries have been read.
  Result<bool> Attach(Heap& heap, Instant now);
  void WatchPython(Heap& heap);
  void Release(Heap& heap);
  void UpdateBlocks();
  void Report(Heap& heap, Instant now);

  AllocatorSource* allocators_;
  WriteSource* writes_;
  CodeFiles& files_;
  Unwinder& unwinder_;
  bool wants_live_;
  std::vector<Heap> heaps_;
  ResidentSizes resident_;
  Instant next_update_;
  std::string alternatives_;
  bool announced_ = false;
  bool warned_ = false;
};

}  // namespace pilotlight
