#pragma once

#include <string_view>

namespace pilotlight {

// What `tid` is to a thread, for a task in a long wait (long_wait.h), and in `lock_blame` for a
// holder that is in one. It is a small number, which goes to another task later.
inline constexpr std::string_view kTaskSlotLabel = "task_slot";

// It is "true" for a task that waits for a channel, a condition or a stream, and serves no request.
// That may be a delay, but is more often a wait for the next event, so it makes no finding.
inline constexpr std::string_view kBackgroundLabel = "background";

}  // namespace pilotlight
