#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace pilotlight {

namespace labels {
inline constexpr std::string_view kScript = "script";
}

// What a program was started with. It is read once and passes to the processes that it forks,
// because a server may overwrite its arguments and environment with a title. Those hold secrets, so
// nothing else of them is kept.
struct Launch {
  std::string declared_service;  // From the OpenTelemetry variables, as is the next.
  std::string version;
  std::string script;       // Or module or main class, when the executable is an interpreter.
  std::string application;  // If the script's name is not that.
  bool has_roles = false;

  // From the bytes of /proc/PID/environ.
  static Launch Parse(std::string_view environment);

  // Nothing if `task` has ended, or is not yet or no longer running the executable at `exe_path`.
  static std::optional<Launch> Read(int task, std::string_view exe_path);
};

// Whether its arguments and environment are not yet in place.
bool IsInsideExec(int task);

// The parent of `task` if it runs the same executable, and otherwise zero.
int ParentWithSameExecutable(int task);

}  // namespace pilotlight
