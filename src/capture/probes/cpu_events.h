#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <vector>

#include "capture/probes/bpf_object.h"

namespace pilotlight {

// One perf event on each CPU, with a BPF program attached.
class CpuEvents {
 public:
  static Result<CpuEvents> Open(BpfObject& object, const char* program, perf_event_attr attributes,
                                std::uint64_t cookie = 0);

  std::size_t size() const { return fds_.size(); }
  // The period, or the frequency if the event has one. A clock starts its period anew.
  void SetPeriod(std::size_t index, std::uint64_t period) const;

 private:
  std::vector<BpfLink> links_;
  std::vector<int> fds_;  // The links own them.
};

}  // namespace pilotlight
