#pragma once

#include "runtimes/runtime.h"

namespace pilotlight {

// Go's frames are native ones. This adds its pprof labels, and tells `check` that a process is Go.
Result<std::unique_ptr<Runtime>> AttachGo(const LoadedBinary& binary, RuntimeHost& host);

}  // namespace pilotlight
