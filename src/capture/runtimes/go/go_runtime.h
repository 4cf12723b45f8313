#pragma once

#include "capture/runtimes/runtime.h"

namespace pilotlight {

// Go's frames are native ones. This adds its pprof labels, and tells `check` that a process is Go.
Result<std::unique_ptr<Runtime>> AttachGo(const Candidate& candidate, RuntimeHost& host);

}  // namespace pilotlight
