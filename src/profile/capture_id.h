#pragma once

#include <string_view>

namespace pilotlight::labels {

// Of the measure __machine_time: "MACHINE/RUN". MACHINE names a boot of a kernel and a PID
// namespace in it, so captures that share it mean the same process by the same pid. RUN is random.
inline constexpr std::string_view kCapture = "__capture";

}  // namespace pilotlight::labels
