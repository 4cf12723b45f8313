#pragma once

#include <map>
#include <optional>

#include "base/monotonic.h"
#include "capture/process/cgroup_mount.h"

namespace pilotlight {

struct Throttling {
  Duration time{};
  double cores = 0;  // The limit.
};

// How long the CPU controller, v1 or v2, has kept processes from running.
class CpuCgroups : public CgroupMount {
 public:
  explicit CpuCgroups(std::string_view mounts) : CgroupMount(mounts, "cpu") {}

  // Since the last call for this directory, by the nearest limit on it or above it. So of calls
  // with the same `now`, only the first gives anything.
  std::optional<Throttling> TakeThrottling(const std::string& directory, Instant now);

  // Forgets the cgroups that nobody has asked about for a while.
  void Sweep(Instant now);

 private:
  struct Cgroup {
    std::string limited;  // The directory that has the limit, if any has.
    std::optional<Duration> throttled;
    Instant next_read;
  };

  std::optional<double> ReadLimit(const std::string& directory) const;

  std::map<std::string, Cgroup> cgroups_;
};

}  // namespace pilotlight
