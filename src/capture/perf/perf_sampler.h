#pragma once

#include <memory>

#include "base/bytes.h"
#include "capture/options.h"
#include "capture/perf/perf_event.h"
#include "capture/sampler.h"
#include "capture/type_plan.h"

namespace pilotlight {

// Samples without BPF: the kernel copies registers and up to 60 KiB of stack, and every walk is
// done in user space. With all rights it has an event per CPU, and reports tasks that are no
// targets too; otherwise events are inherited from the tasks given to Follow.
Result<std::unique_ptr<Sampler>> OpenPerfSampler(const CaptureOptions& options, PerfRights rights,
                                                 TypePlan& plan);

// An event whose samples hold the pid, the tid, the time, and then what ParseStack reads.
perf_event_attr SamplingAttributes(const EventKind& kind, PerfRights rights);
std::shared_ptr<RawStack> ParseStack(ByteReader& reader);

}  // namespace pilotlight
