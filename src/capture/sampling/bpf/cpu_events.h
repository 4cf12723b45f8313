#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <vector>

#include "capture/sampling/bpf/bpf_object.h"

namespace pilotlight {

// One perf event on each CPU, with a BPF program attached.
class CpuEvents {
 public:
  // `object` and `program` must outlive the result.
  static Result<CpuEvents> Open(BpfObject& object, const char* program, perf_event_attr attributes,
                                std::uint64_t cookie = 0);

  // Replaces the event that the CPU had, if any.
  Result<> AddCpu(int cpu);

  std::size_t size() const { return events_.size(); }
  // The period, or the frequency if the event has one. A clock starts its period anew. A CPU that
  // is added later starts with the value that was set last.
  void SetPeriod(std::size_t index, std::uint64_t period);

 private:
  struct Event {
    int cpu;
    int fd;  // The link owns it.
    BpfLink link;
  };

  BpfObject* object_ = nullptr;
  const char* program_ = nullptr;
  perf_event_attr attributes_{};
  std::uint64_t cookie_ = 0;
  std::vector<Event> events_;
};

}  // namespace pilotlight
