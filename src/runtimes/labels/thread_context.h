#pragma once

#include "runtimes/labels/reader.h"
#include "runtimes/runtime.h"

namespace pilotlight {

// Tells `layout` where threads keep OpenTelemetry's context, if this binary exports it. It fails
// with kUnavailable until the loader has relocated the binary.
Result<bool> FindThreadContext(const LoadedBinary& binary, const RuntimeHost& host,
                               LabelsLayout& layout);

}  // namespace pilotlight
