#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/monotonic.h"
#include "capture/process/cgroup_mount.h"

namespace pilotlight {

struct MemoryLimit {
  std::uint64_t bytes = 0;
  std::uint64_t used = 0;  // Without the caches that the kernel drops before it kills.
};

// The limits that the memory controller, v1 or v2, puts on processes.
class MemoryCgroups : public CgroupMount {
 public:
  explicit MemoryCgroups(std::string_view mounts) : CgroupMount(mounts, "memory") {}

  // That of the cgroup or of one above it, whichever has the least room left. Calls with the same
  // `now` share their reads.
  std::optional<MemoryLimit> LimitOf(std::string_view directory, Instant now);

  // Forgets the cgroups that nobody has asked about for a while.
  void Sweep(Instant now);

 private:
  struct Cgroup {
    std::optional<MemoryLimit> limit;
    Instant next_read;
  };

  std::optional<MemoryLimit> Read(const std::string& directory) const;

  std::map<std::string, Cgroup, std::less<>> cgroups_;
};

}  // namespace pilotlight
