#pragma once

#include "capture/sampling/bpf/probe.h"

namespace pilotlight {

// Every capture has this one.
std::unique_ptr<Probe> MakeOomProbe(const CaptureOptions& options, const TypePlan& plan);

}  // namespace pilotlight
