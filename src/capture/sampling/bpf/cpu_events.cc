#include "capture/sampling/bpf/cpu_events.h"

#include <sys/ioctl.h>

#include "base/proc_fs.h"
#include "capture/sampling/perf_event.h"

namespace pilotlight {

Result<CpuEvents> CpuEvents::Open(BpfObject& object, const char* program,
                                  perf_event_attr attributes, std::uint64_t cookie) {
  CpuEvents events;
  events.object_ = &object;
  events.program_ = program;
  events.attributes_ = attributes;
  events.attributes_.disabled = 1;  // Attaching enables it.
  events.cookie_ = cookie;
  for (const int cpu : OnlineCpus()) RETURN_IF_ERROR(events.AddCpu(cpu));
  return events;
}

Result<> CpuEvents::AddCpu(int cpu) {
  std::erase_if(events_, [cpu](const Event& event) { return event.cpu == cpu; });
  ASSIGN_OR_RETURN(UniqueFd event, OpenPerfEvent(attributes_, kAnyTask, cpu));
  ASSIGN_OR_RETURN(BpfLink link, object_->AttachToEvent(program_, event.get(), cookie_));
  events_.push_back({cpu, event.Release(), std::move(link)});
  return {};
}

void CpuEvents::SetPeriod(std::size_t index, std::uint64_t period) {
  attributes_.sample_period = period;
  ioctl(events_[index].fd, PERF_EVENT_IOC_PERIOD, &period);
}

}  // namespace pilotlight
