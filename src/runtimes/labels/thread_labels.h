#pragma once

#include "runtimes/runtime.h"

namespace pilotlight {

// The labels that threads set through include/pilotlight/labels.h, and the spans that tracers
// expose.
Result<std::unique_ptr<Runtime>> AttachThreadLabels(const LoadedBinary& binary, RuntimeHost& host);

}  // namespace pilotlight
