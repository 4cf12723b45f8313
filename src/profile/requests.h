#pragma once

#include <string_view>

// What a pod has reserved of its node, whether or not it uses it. Both are gauges, with the pod's
// labels. See measures.h.
namespace pilotlight::measures {

inline constexpr std::string_view kCpuRequest = "__cpu_request";
inline constexpr std::string_view kMemoryRequest = "__memory_request";

}  // namespace pilotlight::measures
