#pragma once

#include <string>
#include <string_view>

#include "formats/importer.h"
#include "formats/write.h"

namespace pilotlight {

bool IsPprof(std::string_view bytes);
Result<> ReadPprof(std::string_view bytes, Importer& importer);

// Gzipped, as pprof files are. Each row is a sample, with its labels and its true count.
Result<Exported> WritePprof(const Profile& profile, const WriteOptions& options);
// The same message, not compressed.
Result<std::string> EncodePprof(const Profile& profile);

}  // namespace pilotlight
