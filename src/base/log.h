#pragma once

#include <fmt/core.h>

namespace pilotlight {

// Writes one line to standard error, with control characters escaped. Safe from any thread.
void LogLine(std::string_view prefix, fmt::string_view format, fmt::format_args args);

template <class... Args>
void LogInfo(fmt::format_string<Args...> format, Args&&... args) {
  LogLine("", format, fmt::make_format_args(args...));
}

template <class... Args>
void LogWarning(fmt::format_string<Args...> format, Args&&... args) {
  LogLine("warning: ", format, fmt::make_format_args(args...));
}

template <class... Args>
void LogError(fmt::format_string<Args...> format, Args&&... args) {
  LogLine("pilotlight: ", format, fmt::make_format_args(args...));
}

// True if PILOTLIGHT_DEBUG is set in the environment.
bool DebugLogEnabled();

template <class... Args>
void LogDebug(fmt::format_string<Args...> format, Args&&... args) {
  if (DebugLogEnabled()) LogLine("debug: ", format, fmt::make_format_args(args...));
}

}  // namespace pilotlight
