#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "profile/source.h"
#include "symbols/worker.h"

namespace pilotlight {

// The native frames of one binary that a source holds.
struct StoredFrames {
  struct Naming {
    bool lacks_name = false;  // In some sample.
    bool has_lines = false;   // Likewise.
  };

  std::string path;
  std::map<std::uint64_t, Naming> addresses;
};

// Of every type and time, by file id.
Result<std::map<std::string, StoredFrames>> ListStoredFrames(Source& source);

// The names that `file` has for the frames, but for those that would say less than the stored ones.
Result<Names> NameStoredFrames(SymbolWorker& worker, const BinaryFile& file,
                               const std::string& file_id, const StoredFrames& frames);

}  // namespace pilotlight
