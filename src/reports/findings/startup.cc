#include "reports/findings/startup.h"

#include <algorithm>

#include "query/processes.h"

namespace pilotlight {
namespace {

auto KeyOf(const ProcessLife& process) {
  return std::pair<std::string_view, std::string_view>(process.host, process.pid);
}

}  // namespace

Result<Startup> Startup::Read(Querier& querier, const Selection& evidence) {
  constexpr Duration kAround = 2min;  // No start-up is longer.
  Selection around = OfProcesses(evidence, "cpu");
  around.range =
      querier.range().Intersect({evidence.range.from - kAround, evidence.range.to + kAround});
  around.range.from = FloorTime(around.range.from, 1ms);
  Startup startup;
  ASSIGN_OR_RETURN(startup.processes_, ReadProcesses(querier, around));
  std::ranges::stable_sort(startup.processes_, {}, KeyOf);
  return startup;
}

// After an exec a pid has a second life, which is the one that lasts.
const ProcessLife* Startup::Find(std::string_view host, std::string_view pid) const {
  const auto lives = std::ranges::equal_range(processes_, std::pair(host, pid), {}, KeyOf);
  return lives.empty() ? nullptr : &lives.back();
}

Duration Startup::AgeAt(std::string_view host, std::string_view pid, Time time) const {
  const ProcessLife* process = Find(host, pid);
  return process == nullptr ? Duration::max() : time - process->life.from;
}

bool Startup::IsStarting(std::string_view host, std::string_view pid, Time time) const {
  const ProcessLife* process = Find(host, pid);
  return process != nullptr &&
         time - process->life.from < std::min<Duration>(5s, process->life.length() / 4);
}

Result<bool> Startups::IsStarting(const LabelValues& process, Time time) {
  constexpr Duration kBlock = 10min;
  const std::pair key(ServiceId::Of(process), FloorTime(time, kBlock));
  if (!blocks_.contains(key)) {
    const Selection around = search_.Around(key.first, {key.second, key.second + kBlock});
    ASSIGN_OR_RETURN(blocks_[key], Startup::Read(search_.querier, around));
  }
  return blocks_[key].IsStarting(process[2], process[3], time);
}

}  // namespace pilotlight
