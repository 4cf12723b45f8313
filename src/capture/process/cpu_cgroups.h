#pragma once

#include <map>
#include <optional>
#include <vector>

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

  // Since the last call for this directory, by a limit on it or above it. So of calls with
  // the same `now`, only the first gives anything. An idle cgroup, such as the sandbox of a pod, is
  // not held back by the limit that it shares.
  std::optional<Throttling> TakeThrottling(const std::string& directory, Instant now);

  // Forgets the cgroups that nobody has asked about for a while.
  void Sweep(Instant now);

 private:
  struct Limit {
    std::string directory;
    std::optional<Duration> throttled;
  };
  struct Cgroup {
    std::vector<Limit> limits;
    std::optional<Duration> used;
    Instant next_read;
  };

  std::optional<double> ReadLimit(const std::string& directory) const;
  std::vector<Limit> FindLimits(std::string_view directory) const;

  std::map<std::string, Cgroup> cgroups_;
};

}  // namespace pilotlight
