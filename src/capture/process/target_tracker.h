#pragma once

#include "capture/options.h"
#include "capture/process/process_table.h"
#include "capture/sampling/perf/perf_stream.h"
#include "capture/sampling/sampler.h"

namespace pilotlight {

// Tells the sampler and the process table which processes belong to the target. Both follow forks
// by themselves; this finds the processes that were there before, or that join in another way, such
// as by entering a cgroup.
class TargetTracker {
 public:
  TargetTracker(Target target, Sampler& sampler, PerfStream& process_events,
                ProcessTable& processes);

  // Fails if a process that the user named may not be profiled.
  Result<> Start();

  // Call it when every record up to now has been applied. Returns when it is next due.
  Instant Refresh(Instant now);

  // Finds the processes whose forks left no record. Only for a machine-wide stream of records.
  void CatchUp();

  void Apply(const ProcessEvent& event);
  bool Includes(int pid) const;

 private:
  Result<> Follow(int pid);

  Target target_;
  Sampler& sampler_;
  PerfStream& process_events_;
  ProcessTable& processes_;
  bool kernel_knows_;  // Whether the sampler tells who belongs without our help.
  bool awaits_exec_;   // Until then a command is a copy of ourselves.
  std::vector<int> newcomers_;
  Instant next_refresh_;
};

}  // namespace pilotlight
