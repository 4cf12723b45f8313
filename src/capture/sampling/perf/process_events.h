#pragma once

#include <vector>

#include "capture/model/events.h"
#include "capture/sampling/perf/perf_stream.h"

namespace pilotlight {

// A stream of the kernel's records of fork, exec, exit and executable mappings.
Result<PerfStream> OpenProcessEvents(PerfStream::Scope scope);

// Adds the stream's new records, in no particular order. False if there were none, not even of
// tasks outside our PID namespace, which are left out.
bool DrainProcessEvents(PerfStream& stream, std::vector<ProcessEvent>& events);

}  // namespace pilotlight
