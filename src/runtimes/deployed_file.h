#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/unique_fd.h"

namespace pilotlight {

// Since the machine booted. Zero if there is no such process.
std::uint64_t StartTicks(int pid);
// In Unix seconds, to within one.
std::int64_t StartTime(std::uint64_t ticks);

// Opens a file that came with a process's code, such as a source map, as the process sees it. One
// that has changed since the process started may belong to the next release, and stays unopened.
UniqueFd OpenDeployedFile(int pid, const std::string& path);

// Nothing if it is larger than a profiler should hold.
std::optional<std::string> ReadDeployedFile(int pid, const std::string& path);
inline constexpr std::size_t kLargestDeployedFile = 48 << 20;

}  // namespace pilotlight
