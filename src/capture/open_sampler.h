#pragma once

#include <memory>
#include <vector>

#include "capture/options.h"
#include "capture/sampling/perf/perf_stream.h"
#include "capture/sampling/sampler.h"

namespace pilotlight {

struct OpenedSampler {
  Sampler sampler;
  std::vector<ProfileType> types;  // In the order they were asked for.
  PerfStream::Scope scope{};       // What our rights allow for the records of processes.
  std::string notice;              // What a fallback costs, for the user once sampling has begun.
};

// The best sampler that the kernel and our rights allow.
Result<OpenedSampler> OpenSampler(const CaptureOptions& options);

}  // namespace pilotlight
