#pragma once

#include <string_view>

// Labels by which capture tells kubernetes/pod_labeler.h of a container's process. They are removed
// there, and never stored.
namespace pilotlight::pod_mark {

inline constexpr std::string_view kUid = "__pod_uid";
// Set if the process has declared its own `service_name`.
inline constexpr std::string_view kNamed = "__named";

}  // namespace pilotlight::pod_mark
