#pragma once

#include <string_view>

// The names of the labels that Pilotlight itself sets.
namespace pilotlight::labels {

inline constexpr std::string_view kService = "service_name";
inline constexpr std::string_view kExe = "exe";
inline constexpr std::string_view kHost = "host";
inline constexpr std::string_view kContainer = "container";
inline constexpr std::string_view kVersion = "version";
inline constexpr std::string_view kRevision = "revision";
inline constexpr std::string_view kBuildId = "build_id";
inline constexpr std::string_view kPid = "pid";
inline constexpr std::string_view kTid = "tid";
inline constexpr std::string_view kThread = "thread";
inline constexpr std::string_view kSource = "source";  // "capture", "push" or "import"
// Of `wall`: "running", "runnable" or "blocked".
inline constexpr std::string_view kState = "state";

}  // namespace pilotlight::labels
