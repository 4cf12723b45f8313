#pragma once

#include <memory>

#include "base/bytes.h"
#include "capture/options.h"
#include "capture/sampling/perf_event.h"
#include "capture/sampling/sampler.h"
#include "capture/sampling/type_plan.h"

namespace pilotlight {

// Samples without BPF: the kernel copies registers and up to 60 KiB of stack, and every walk is
// done in user space. With all rights it has an event per CPU, and reports tasks that are no
// targets too; otherwise events are inherited from the tasks given to Follow.
Result<Sampler> OpenPerfSampler(const CaptureOptions& options, PerfRights rights, TypePlan& plan);

// Adds hardware breakpoints, which need no privileges, if the plan wants allocations.
Result<> AddHeapBreakpoints(const CaptureOptions& options, PerfRights rights, const TypePlan& plan,
                            Sampler& sampler);

// An event whose samples hold the pid, the tid, the time, and then what ParseStack reads.
perf_event_attr SamplingAttributes(const EventKind& kind, PerfRights rights);
std::shared_ptr<RawStack> ParseStack(ByteReader& reader);

}  // namespace pilotlight
