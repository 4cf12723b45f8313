#pragma once

// What a server keeps its history in: the embedded store or ClickHouse.

#include <cstdint>

#include "profile/sink.h"
#include "profile/source.h"

namespace pilotlight {

struct StoreStats {
  std::uint64_t disk_bytes = 0;
  std::uint64_t partitions = 0;
  std::uint64_t damaged_partitions = 0;
  // Since the store was opened.
  std::uint64_t batches_written = 0;
  std::uint64_t samples_written = 0;
  std::uint64_t duplicate_batches = 0;
  std::uint64_t refused_batches = 0;
  std::uint64_t partitions_dropped_for_space = 0;
};

// Write refuses a batch from before the retention, or from more than a day ahead, as kUsage, and
// a malformed one as kBadData. Any other error is the store's own fault, such as kUnavailable with
// ENOSPC while the disk is full. Concurrent writes share one commit.
class Store : public Sink, public Source {
 public:
  virtual StoreStats Stats() = 0;

  // Why the store cannot take or give data just now, if it cannot. Never waits for a query.
  virtual Result<> Health() { return {}; }

  // Rolls up all that was written and expires what is due, without waiting for its usual time.
  virtual Result<> Compact() = 0;
};

}  // namespace pilotlight
