#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/unique_fd.h"
#include "capture/model/events.h"

namespace pilotlight {

// Finds the CPUs that lack our events. The kernel silently ends a CPU's events when that goes
// offline, as all but one do when the machine is suspended, and does not revive them.
//
// It keeps an idle event of its own on each CPU, so it also notices an absence that began and ended
// between two looks. Make it before the events that it stands for. Without the right to open events
// on a CPU, it finds nothing.
class CpuHotplug {
 public:
  CpuHotplug();

  // The CPUs that have come online, or come back. Each is reported within a few seconds, if this
  // is called often; most calls cost nothing.
  std::vector<int> TakeNewCpus(Instant now);

 private:
  struct Sentinel {
    UniqueFd event;
    std::uint64_t time_enabled = 0;  // At the last look. It stands still once the event has ended.
  };

  bool IsWatched(int cpu);
  bool Watch(int cpu);

  std::map<int, Sentinel> sentinels_;  // By CPU.
  Instant next_look_;
};

}  // namespace pilotlight
