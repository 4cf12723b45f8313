#include "profile/type.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.h"
#include "profile/blocked_loop.h"
#include "profile/measures.h"
#include "profile/memory_types.h"
#include "profile/poll_failures.h"
#include "profile/requests.h"
#include "profile/throttling.h"

namespace pilotlight {
namespace {

struct Known {
  std::string_view name;
  std::string_view unit;
  Aggregation aggregation = Aggregation::kSum;
};

constexpr auto kKnownTypes = std::to_array<Known>({
    {"cpu", "nanoseconds"},
    {"offcpu", "nanoseconds"},
    {"runqueue", "nanoseconds"},
    {"wall", "nanoseconds"},
    {"lock", "nanoseconds"},
    {"lock_blame", "nanoseconds"},
    {"disk", "bytes"},
    {"alloc", "bytes"},
    {"alloc_objects", "count"},
    {"heap", "bytes", Aggregation::kGauge},
    {"heap_objects", "count", Aggregation::kGauge},
    {"faults", "count"},
    {memory_types::kRss, "bytes", Aggregation::kGauge},
    {memory_types::kLiveHeap, "bytes", Aggregation::kGauge},
    {memory_types::kTasks, "count", Aggregation::kGauge},
    {memory_types::kHeapLimit, "bytes", Aggregation::kGauge},
    {memory_types::kCgroupLimit, "bytes", Aggregation::kGauge},
    {memory_types::kCgroupUsed, "bytes", Aggregation::kGauge},
    {memory_types::kOomKills, "count"},
    {memory_types::kOomPeak, "bytes"},
    {measures::kLostSamples, "count"},
    {measures::kOverhead, "nanoseconds"},
    {measures::kMachineTime, "nanoseconds"},
    {measures::kThinnedTime, "nanoseconds"},
    {measures::kUnwatchedTime, "nanoseconds"},
    {measures::kKernelCpu, "nanoseconds"},
    {measures::kElapsed, "nanoseconds"},
    {measures::kCounter, "count"},
    {measures::kResident, "bytes", Aggregation::kGauge},
    {measures::kRuntimeSamples, "count"},
    {measures::kThrottledTime, "nanoseconds"},
    {measures::kCpuRequest, "millicores", Aggregation::kGauge},
    {measures::kMemoryRequest, "bytes", Aggregation::kGauge},
    {measures::kPollFailures, "count"},
    {measures::kBlockedLoop, "nanoseconds"},
});

}  // namespace

std::optional<ProfileType> KnownType(std::string_view name) {
  const auto* known = std::ranges::find(kKnownTypes, name, &Known::name);
  if (known == kKnownTypes.end()) return std::nullopt;
  return ProfileType{std::string(known->name), std::string(known->unit), known->aggregation};
}

Result<ProfileType> ChooseType(std::span<const ProfileType> collected, std::string_view name) {
  const auto named = std::ranges::find(collected, name.empty() ? "cpu" : name, &ProfileType::name);
  if (named != collected.end()) return *named;

  std::vector<std::string> offered;
  for (const ProfileType& type : collected) {
    if (type.is_measure()) continue;
    if (name.empty()) return type;
    offered.push_back(type.name);
  }
  if (offered.empty()) {
    return Fail(ErrorCode::kNotFound,
                "nothing has been collected here yet; ask again once samples have arrived");
  }
  return Fail(ErrorCode::kNotFound, "type '{}' was not collected; choose from: {}", name,
              JoinText(offered, ", "));
}

}  // namespace pilotlight
