#pragma once

#include <stop_token>

#include "store/sqlite/format/partition.h"

namespace pilotlight::store {

struct PackJob {
  enum class Kind {
    kSamples,       // Single samples into larger chunks.
    kRollUp,        // Single samples into rollups.
    kMergeRollups,  // Several rollups into one.
  };
  Kind kind = Kind::kSamples;
  TimeRange range = kStorableTime;  // What to take from the inputs, in whole minutes.
  std::stop_token cancel;
};

// Writes a new partition into the empty file at `path`, with large chunks and one dictionary for
// each service that holds just what they use. It works through one service and series at a time.
Result<> Pack(std::span<Partition> inputs, const std::string& path, const PackJob& job);

}  // namespace pilotlight::store
