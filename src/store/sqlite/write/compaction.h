#pragma once

#include <stop_token>

#include "store/sqlite/format/manifest.h"

namespace pilotlight::store {

struct CompactionJob {
  // The empty files to write, of which one may be left out.
  std::string rollup_path;
  std::string samples_path;
  Part::Kind input = Part::Kind::kHead;
  TimeRange range = kStorableTime;  // What to take from the inputs, in whole minutes.
  std::stop_token cancel;
  std::set<std::string>* file_ids = nullptr;  // Gets those of the inputs' binaries.
};

// Writes new partitions, with large chunks and one dictionary for each service that holds just what
// they use. It works through one service and series at a time. Samples and their rollups are
// written together, since their dictionaries are the same and can be most of the work.
Result<> RunCompaction(std::span<Partition> inputs, const CompactionJob& job);

}  // namespace pilotlight::store
