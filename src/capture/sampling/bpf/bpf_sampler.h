#pragma once

#include <memory>

#include "capture/options.h"
#include "capture/sampling/sampler.h"
#include "capture/sampling/type_plan.h"

namespace pilotlight {

// Samples through our BPF programs, which filter by target and walk stacks in the kernel.
// kNotFound without an errno means that a type which was named cannot be had; any other error,
// that BPF cannot be used here at all.
Result<Sampler> OpenBpfSampler(const CaptureOptions& options, TypePlan& plan);

}  // namespace pilotlight
