#pragma once

// Java, and other languages on the HotSpot JVM. The module owns the code cache, so each stack that
// passes through it is copied, and walked in user space.

#include <memory>

#include "runtimes/hotspot/layout.h"
#include "runtimes/runtime.h"

namespace pilotlight::hotspot {

Result<std::unique_ptr<Runtime>> Attach(const LoadedBinary& binary, RuntimeHost& host);

// For a JVM whose layout is known.
std::unique_ptr<Runtime> MakeRuntime(Layout layout, RuntimeHost& host);

}  // namespace pilotlight::hotspot
