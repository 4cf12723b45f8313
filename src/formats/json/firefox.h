#pragma once

#include "formats/write.h"

namespace pilotlight {

// The Firefox Profiler's processed format, with a track per thread and each row at its time. The
// profiler upgrades this version of the format when it opens the file.
Result<Exported> WriteFirefox(const Profile& profile, const WriteOptions& options);

}  // namespace pilotlight
