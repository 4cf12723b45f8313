#pragma once

#include <memory>

#include "capture/options.h"
#include "capture/sampler.h"
#include "capture/type_plan.h"

namespace pilotlight {

// Samples through our BPF programs, which filter by target and walk stacks in the kernel.
// kNotFound without an errno means that a type which was named cannot be had; any other error,
// that BPF cannot be used here at all.
Result<std::unique_ptr<Sampler>> OpenBpfSampler(const CaptureOptions& options, TypePlan& plan);

}  // namespace pilotlight
