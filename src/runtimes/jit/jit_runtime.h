#pragma once

#include "runtimes/runtime.h"

namespace pilotlight {

// Names the generated code that no other module has, from the files that compilers write for perf.
Result<std::unique_ptr<Runtime>> AttachJit(const LoadedBinary& binary, RuntimeHost& host);

}  // namespace pilotlight
