#pragma once

#include "capture/options.h"
#include "capture/perf/perf_stream.h"
#include "capture/process/process_table.h"
#include "capture/sampler.h"

namespace pilotlight {

// Keeps the sampler and the process table on the target's processes. Forks are followed by both on
// their own; this finds the processes that were there before, or that join in another way.
class Membership {
 public:
  Membership(Target target, Sampler& sampler, PerfStream& process_events, ProcessTable& processes);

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
