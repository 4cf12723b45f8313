#pragma once

#include <string>
#include <string_view>

namespace pilotlight {

// What a process's surroundings say it is. Command lines and environments hold secrets, so nothing
// else of them is kept.
struct Identity {
  std::string declared_service;  // From the OpenTelemetry variables.
  std::string systemd_service;

  std::string exe;  // Its base name; empty if that could not be checked.
  std::string container;
  std::string version;

  // From the bytes of /proc/PID/environ and /proc/PID/cgroup.
  static Identity Parse(std::string_view environment, std::string_view cgroups);

  std::string_view ServiceName(std::string_view fallback) const;
};

}  // namespace pilotlight
