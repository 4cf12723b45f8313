#include "capture/sampling/perf/cpu_hotplug.h"

#include <unistd.h>

#include <utility>

#include "base/proc_fs.h"
#include "capture/sampling/perf_event.h"

namespace pilotlight {
namespace {

constexpr Duration kLookInterval = 800ms;

}  // namespace

CpuHotplug::CpuHotplug() : next_look_(Monotonic::now() + kLookInterval) {
  for (const int cpu : OnlineCpus()) Watch(cpu);
  if (sentinels_.empty()) next_look_ = Instant::max();
}

std::vector<int> CpuHotplug::TakeNewCpus(Instant now) {
  if (now < next_look_) return {};
  next_look_ = now + kLookInterval;
  std::vector<int> arrivals;
  for (const int cpu : OnlineCpus()) {
    if (!IsWatched(cpu) && Watch(cpu)) arrivals.push_back(cpu);
  }
  return arrivals;
}

bool CpuHotplug::IsWatched(int cpu) {
  const auto found = sentinels_.find(cpu);
  if (found == sentinels_.end()) return false;
  Sentinel& sentinel = found->second;
  struct {
    std::uint64_t count, time_enabled;
  } reading{};
  return read(sentinel.event.get(), &reading, sizeof reading) == sizeof reading &&
         std::exchange(sentinel.time_enabled, reading.time_enabled) != reading.time_enabled;
}

bool CpuHotplug::Watch(int cpu) {
  perf_event_attr attributes = kNoEvent.Attributes();
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
  Result<UniqueFd> event = OpenPerfEvent(attributes, kAnyTask, cpu);
  if (event) sentinels_[cpu] = {std::move(*event)};
  return event.has_value();
}

}  // namespace pilotlight
