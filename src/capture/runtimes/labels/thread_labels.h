#pragma once

#include "capture/runtimes/runtime.h"

namespace pilotlight {

// The labels that threads set through include/pilotlight/labels.h.
Result<std::unique_ptr<Runtime>> AttachThreadLabels(const Candidate& candidate, RuntimeHost& host);

}  // namespace pilotlight
