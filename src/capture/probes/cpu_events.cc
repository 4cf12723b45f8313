#include "capture/probes/cpu_events.h"

#include <sys/ioctl.h>

#include "capture/perf/perf_event.h"
#include "capture/process/proc_fs.h"

namespace pilotlight {

Result<CpuEvents> CpuEvents::Open(BpfObject& object, const char* program,
                                  perf_event_attr attributes, std::uint64_t cookie) {
  attributes.disabled = 1;  // Attaching enables it.
  CpuEvents events;
  for (const int cpu : OnlineCpus()) {
    ASSIGN_OR_RETURN(UniqueFd event, OpenPerfEvent(attributes, kAnyTask, cpu));
    ASSIGN_OR_RETURN(BpfLink link, object.AttachToEvent(program, event.get(), cookie));
    events.links_.push_back(std::move(link));
    events.fds_.push_back(event.Release());
  }
  return events;
}

void CpuEvents::SetPeriod(std::size_t index, std::uint64_t period) const {
  ioctl(fds_[index], PERF_EVENT_IOC_PERIOD, &period);
}

}  // namespace pilotlight
