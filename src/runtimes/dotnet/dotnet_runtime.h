#pragma once

// CoreCLR's frames. Its methods need not keep a frame pointer, so each stack through them is copied
// and walked by their own unwind information.

#include "runtimes/runtime.h"

namespace pilotlight::dotnet {

Result<std::unique_ptr<Runtime>> Attach(const LoadedBinary& binary, RuntimeHost& host);

}  // namespace pilotlight::dotnet
