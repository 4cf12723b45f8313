#pragma once

#include <cstdint>
#include <vector>

#include "base/result.h"
#include "heap/protocol.h"
#include "unwind/address.h"

namespace pilotlight {

// The sampled blocks that were live in a process. A block that was live all through the reading is
// here, and one that was freed before it is not, whatever samples were lost.
struct HeapSnapshot {
  struct Block {
    heap::AllocationInfo info;
    std::uint64_t bytes;  // A mapping's may differ from its draw's.
  };

  std::vector<Block> blocks;
  std::uint64_t dropped = 0;  // Since the process began.
};

// Reads the heap::Table at `table`, while the process runs on. kNotFound if the process has ended
// or has no table there yet.
Result<HeapSnapshot> ReadHeapSnapshot(int pid, RuntimeAddress table);

}  // namespace pilotlight
