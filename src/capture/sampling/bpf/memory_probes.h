#pragma once

#include "capture/sampling/bpf/probe.h"

namespace pilotlight {

// Every capture has this one.
std::unique_ptr<Probe> MakeOomProbe(const CaptureOptions& options, const TypePlan& plan);

// Null unless MayProbeAllocators.
std::unique_ptr<Probe> MakeAllocatorProbe(const CaptureOptions& options, const TypePlan& plan);
std::unique_ptr<Probe> MakeWriteProbe(const CaptureOptions& options, const TypePlan& plan);

}  // namespace pilotlight
