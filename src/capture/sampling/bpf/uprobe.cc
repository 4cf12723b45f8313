#include "capture/sampling/bpf/uprobe.h"

#include "base/file.h"
#include "base/proc_fs.h"
#include "base/text.h"

namespace pilotlight {
namespace {

std::uint32_t EventType() {
  static const std::uint32_t type =
      ParseNumber<std::uint32_t>(
          Trim(ReadFile("/sys/bus/event_source/devices/uprobe/type").value_or("")))
          .value_or(0);
  return type;
}

}  // namespace

Result<> CheckUprobes() {
  if (EventType() == 0) return Fail("this kernel has no uprobes");
  return {};
}

Result<BpfLink> AttachUprobe(BpfObject& object, const char* program, const UprobeSite& site) {
  const std::string path = fmt::format("/proc/self/fd/{}", site.file);
  perf_event_attr attributes = EventKind{"uprobe", EventType()}.Attributes();
  attributes.config = site.on_return ? 1 : 0;
  attributes.uprobe_path = reinterpret_cast<std::uintptr_t>(path.c_str());
  attributes.probe_offset = site.offset.value;
  // The program runs on every CPU, whichever the event is opened on.
  const int cpu = site.pid == kAnyTask ? OnlineCpus().front() : kAnyCpu;
  ASSIGN_OR_RETURN(UniqueFd event, OpenPerfEvent(attributes, site.pid, cpu));
  ASSIGN_OR_RETURN(BpfLink link, object.AttachToEvent(program, event.get(), site.cookie));
  event.Release();
  return link;
}

}  // namespace pilotlight
