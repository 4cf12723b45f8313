#pragma once

#include <string_view>

namespace pilotlight::measures {

// Time in which an event loop's thread has not come back to its loop, for turns of a tenth of a
// second or more. The parts of one turn join up. Its last moments, after the last poll, are
// missing.
inline constexpr std::string_view kBlockedLoop = "__blocked_loop";

}  // namespace pilotlight::measures
