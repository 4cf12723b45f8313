#pragma once

#include "store/sqlite/format/manifest.h"

namespace pilotlight::store {

// The entry for a finished file of samples or rollups.
Result<Part> DescribePart(Part part, Partition& partition);

// Whether the directory has data that was written after `manifest`.
Result<bool> HasNewerFiles(const std::string& directory, const Manifest& manifest);

// The manifest of a store that has lost its own, or of a new one. That is `backup` if it agrees
// with the files in the directory. If not, it has the backup's settings and whatever parts there
// are.
Result<Manifest> RecoverManifest(const std::string& directory, Manifest backup);

}  // namespace pilotlight::store
