#include "capture/sampling/perf/event_counters.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "base/file.h"
#include "base/proc_fs.h"
#include "capture/sampling/target.h"

namespace pilotlight {
namespace {

std::vector<EventKind> CountedEvents() {
  std::vector<EventKind> kinds{kTaskClock, kSwitches, kMigrations, kPageFaults};
  for (const std::string_view name : {"cycles", "instructions", "cache-references", "cache-misses",
                                      "branches", "branch-misses"}) {
    kinds.push_back(*FindHardwareEvent(name));
  }
  return kinds;
}

// Where to count: arguments of perf_event_open.
struct Place {
  int task;
  int cpu;
  unsigned long flags = 0;
};

// An event per CPU would count idle time as the task clock, and see beyond our PID namespace. So
// tasks are counted one by one, except in a cgroup, which processes can join later.
std::vector<Place> Places(const Target& target, const UniqueFd& cgroup) {
  std::vector<Place> places;
  if (cgroup) {
    for (const int cpu : OnlineCpus()) places.push_back({cgroup.get(), cpu, PERF_FLAG_PID_CGROUP});
    return places;
  }
  for (const int pid : ListMembers(target)) {
    for (const int tid : ListThreads(pid)) places.push_back({tid, kAnyCpu});
  }
  return places;
}

UniqueFd CountableCgroup(const Target& target) {
  if (target.kind != Target::Kind::kCgroup) return {};
  UniqueFd cgroup = OpenFile(target.cgroup, O_RDONLY).value_or(UniqueFd());
  const bool countable = cgroup && OpenPerfEvent(kTaskClock.Attributes(), cgroup.get(),
                                                 OnlineCpus().front(), PERF_FLAG_PID_CGROUP);
  return countable ? std::move(cgroup) : UniqueFd();
}

}  // namespace

Count AddUpReadings(std::string_view event, std::span<const CounterReading> readings) {
  double value = 0;
  double enabled = 0;
  double running = 0;
  for (const CounterReading& reading : readings) {
    value += static_cast<double>(reading.value);
    enabled += static_cast<double>(reading.enabled_nanos);
    running += static_cast<double>(reading.running_nanos);
  }
  const double share = enabled > 0 ? running / enabled : 1;
  if (share == 0) {
    return {.event = event, .counted_share = 0, .absence = "the CPU's counters were all in use"};
  }
  return {.event = event, .value = std::llround(value / share), .counted_share = share};
}

Result<EventCounters> EventCounters::Open(const Target& target, std::span<const Count> left_out) {
  RaiseDescriptorLimit();
  const bool user_code_only = ProbePerfRights() <= PerfRights::kOwnUserCode;
  const UniqueFd cgroup = CountableCgroup(target);
  const std::vector<Place> places = Places(target, cgroup);
  EventCounters counters;
  for (const EventKind& kind : CountedEvents()) {
    if (std::ranges::count(left_out, kind.name, &Count::event) != 0) continue;
    Event& event = counters.events_.emplace_back(kind);
    if (user_code_only && (kind.name == kSwitches.name || kind.name == kMigrations.name)) {
      event.absence = "needs root";  // They happen in the kernel, so we would read zero.
      continue;
    }
    perf_event_attr attributes = kind.Attributes();
    attributes.inherit = !cgroup;
    attributes.exclude_kernel = user_code_only;
    attributes.disabled = attributes.enable_on_exec = target.kind == Target::Kind::kCommand;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    std::optional<Error> refusal;
    for (const Place& place : places) {
      auto fd = OpenPerfEvent(attributes, place.task, place.cpu, place.flags);
      if (fd) {
        event.fds.push_back(std::move(*fd));
      } else if (fd.error().system_error == EMFILE) {
        return Fail(fd.error());
      } else if (fd.error().system_error != ESRCH) {
        refusal = fd.error();
      }
    }
    if (!event.fds.empty() || !refusal) continue;
    if (!kind.is_hardware()) return Fail(*refusal);
    event.absence = "this machine has no such counter";
  }
  return counters;
}

std::vector<Count> EventCounters::Read() const {
  std::vector<Count> counts;
  for (const Event& event : events_) {
    if (!event.absence.empty()) {
      counts.push_back({.event = event.kind.name, .absence = event.absence});
      continue;
    }
    std::vector<CounterReading> readings;
    for (const UniqueFd& fd : event.fds) {
      CounterReading reading;
      if (read(fd.get(), &reading, sizeof reading) == sizeof reading) readings.push_back(reading);
    }
    counts.push_back(AddUpReadings(event.kind.name, readings));
  }
  return counts;
}

}  // namespace pilotlight
