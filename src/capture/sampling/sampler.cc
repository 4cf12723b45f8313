#include "capture/sampling/sampler.h"

#include <algorithm>

namespace pilotlight {

std::vector<ProfileType> Sampler::types() const {
  std::vector<ProfileType> all;
  for (const auto& source : sources) std::ranges::copy(source->types(), std::back_inserter(all));
  return all;
}

void Sampler::SetRate(double share) const {
  for (const auto& source : sources) source->SetRate(share);
}

Result<> Sampler::AddCpu(int cpu) const {
  for (const auto& source : sources) RETURN_IF_ERROR(source->AddCpu(cpu));
  return {};
}

Instant Sampler::Maintain(Instant now) const {
  Instant due = Instant::max();
  for (const auto& source : sources) due = std::min(due, source->Maintain(now));
  return due;
}

void Sampler::Flush(Instant now, std::vector<RawSample>& samples) const {
  Drain(samples);  // Or the thresholds would take this batch's last samples for a burst.
  for (const auto& source : sources) source->Flush(now, samples);
}

void Sampler::Stop(std::vector<RawSample>& samples) const {
  Drain(samples);
  for (const auto& source : sources) source->Stop(samples);
}

std::vector<int> Sampler::descriptors() const {
  std::vector<int> all;
  for (const auto& buffer : buffers) {
    std::ranges::copy(buffer->descriptors(), std::back_inserter(all));
  }
  return all;
}

void Sampler::Drain(std::vector<RawSample>& samples) const {
  for (const auto& buffer : buffers) buffer->Drain(samples);
}

CountsByType Sampler::TakeLost() const {
  CountsByType lost;
  for (const auto& buffer : buffers) buffer->TakeLost(lost);
  return lost;
}

Result<> Sampler::Follow(int pid) const {
  for (const auto& buffer : buffers) RETURN_IF_ERROR(buffer->Follow(pid));
  return {};
}

Duration Sampler::kernel_time() const {
  Duration total{};
  for (const auto& buffer : buffers) total += buffer->kernel_time();
  return total;
}

}  // namespace pilotlight
