#pragma once

#include <string_view>

namespace pilotlight::measures {

// Time for which a cgroup's limit kept its threads off the CPUs, summed over those. It has the
// labels of one of its processes, and the limit in cores. See measures.h.
inline constexpr std::string_view kThrottledTime = "__throttled_time";
inline constexpr std::string_view kCpuLimitLabel = "cpu_limit";

}  // namespace pilotlight::measures
