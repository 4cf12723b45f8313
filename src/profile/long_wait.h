#pragma once

#include <string_view>

#include "base/time.h"

// One thread's single wait of a second or more is stored in parts, batch by batch, that join up in
// time. Each has this label, which tells it from many short waits.
namespace pilotlight::long_wait {

inline constexpr Duration kMinLength = std::chrono::seconds(1);

// Shorter waits from this length on, and sums of them, have the value kBrief.
inline constexpr Duration kMinBrief = std::chrono::milliseconds(100);

inline constexpr std::string_view kLabel = "long_wait";
inline constexpr std::string_view kStart = "start";
inline constexpr std::string_view kContinued = "continued";
inline constexpr std::string_view kBrief = "brief";
// Tasks that were not seen to run in the last second, and are too many to be told apart.
inline constexpr std::string_view kStanding = "standing";

}  // namespace pilotlight::long_wait
