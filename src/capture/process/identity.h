#pragma once

#include <string>
#include <string_view>

#include "capture/process/launch.h"
#include "capture/process/role.h"

namespace pilotlight {

// What a process's surroundings say it is.
struct Identity {
  Launch launch;
  std::string systemd_service;
  std::string container;
  std::string pod_uid;
  std::string exe;  // Its base name; empty if that could not be checked.
  Role role;

  // From the bytes of /proc/PID/cgroup.
  static Identity Parse(Launch launch, std::string_view cgroups);

  std::string_view ServiceName(std::string_view fallback) const;
};

}  // namespace pilotlight
