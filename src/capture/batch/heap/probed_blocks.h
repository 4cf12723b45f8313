#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "capture/batch/heap/allocation_stacks.h"
#include "capture/sampling/allocator_source.h"
#include "runtimes/process_memory.h"

namespace pilotlight {

// The live heap of one process, from the blocks that probes on its allocator have sampled.
//
// While the probes pause, frees go unseen, and a block that is freed then would pass for leaked. So
// after a pause a stack counts only as long as none of the blocks that it carried over one turns
// out to have been freed, as some will if it merely churns. Where a leak takes over all their
// addresses none is, so a stack also stops counting if most of its blocks get other contents.
class ProbedBlocks {
 public:
  void Add(const AttributedSample& sample);

  // `live` is in ascending order, and was read after the samples added so far were taken.
  void Update(std::span<const AllocatorSource::LiveBlock> live, const ProcessMemory& memory,
              const AllocatorSource::Status& status);

  // `resident_growth` is in the time that the probes have been there, and of this allocator.
  std::vector<AllocationStacks::LiveTotal> SumByStack(const AllocatorSource::Status& status,
                                                      double resident_growth) const;

 private:
  struct Block {
    AttributedSample sample;
    bool is_carried = false;  // Over a pause.
    bool was_missing = false;
    std::string contents;  // Its start, when it was first carried. Empty once that has changed.
  };
  struct Record {
    std::size_t carried = 0;
    std::size_t freed = 0;  // Of those, as is the next.
    std::size_t rewritten = 0;

    bool shows_churn() const;
  };

  std::unordered_map<std::uint64_t, Block> blocks_;  // By id.
  std::map<std::uint64_t, Record> records_;          // By the digest of a stack.
};

}  // namespace pilotlight
