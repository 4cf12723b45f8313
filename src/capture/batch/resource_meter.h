#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "capture/batch/batch_builder.h"
#include "capture/process/cpu_cgroups.h"
#include "capture/process/memory_cgroups.h"
#include "capture/process/process_table.h"
#include "capture/process/resident_sizes.h"

namespace pilotlight {

// What the kernel says of every process: `rss`, and its cgroups' limits on memory and CPU time.
class ResourceMeter {
 public:
  explicit ResourceMeter(ProcessTable& processes);

  // At the end of a batch.
  void Report(Instant now, BatchBuilder& batch);

 private:
  struct Membership {
    std::string memory;
    std::string cpu;
    Instant first_read;
    Instant next_read;
  };

  const Membership& CgroupsOf(const std::shared_ptr<Process>& process, Instant now);

  ProcessTable& processes_;
  ResidentSizes sizes_;
  MemoryCgroups memory_;
  CpuCgroups cpu_;
  std::unordered_map<std::shared_ptr<Process>, Membership> memberships_;
};

}  // namespace pilotlight
