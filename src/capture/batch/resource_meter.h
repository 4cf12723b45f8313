#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "capture/batch/batch_builder.h"
#include "capture/process/memory_cgroups.h"
#include "capture/process/process_table.h"
#include "capture/process/resident_sizes.h"

namespace pilotlight {

// What the kernel says of every process's memory: `rss`, and its cgroup's limit.
class MemoryGauges {
 public:
  explicit MemoryGauges(ProcessTable& processes);

  // At the end of a batch.
  void Report(Instant now, BatchBuilder& batch);

 private:
  struct Membership {
    std::string directory;
    Instant first_read;
    Instant next_read;
  };

  const std::string& CgroupOf(const std::shared_ptr<Process>& process, Instant now);

  ProcessTable& processes_;
  ResidentSizes sizes_;
  MemoryCgroups cgroups_;
  std::unordered_map<std::shared_ptr<Process>, Membership> memberships_;
};

}  // namespace pilotlight
