#pragma once

#include <string_view>

namespace pilotlight::measures {

// Times that a runtime's tasks or heap could not be read, with the process's labels. Label `type`
// names the profile type that lacks them, `runtime` the runtime, and `reason` the cause in words.
inline constexpr std::string_view kPollFailures = "__poll_failures";

}  // namespace pilotlight::measures
