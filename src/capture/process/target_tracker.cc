#include "capture/process/target_tracker.h"

#include <algorithm>

#include "capture/sampling/target.h"

namespace pilotlight {
namespace {

constexpr Duration kRefreshInterval = 250ms;

}  // namespace

TargetTracker::TargetTracker(Target target, Sampler& sampler, PerfStream& process_events,
                             ProcessTable& processes)
    : target_(std::move(target)),
      sampler_(sampler),
      process_events_(process_events),
      processes_(processes),
      kernel_knows_(!target_.pids.empty() ||
                    (target_.kind == Target::Kind::kAll && process_events.is_machine_wide()) ||
                    (IsCgroupV2(target_) && sampler.bpf != nullptr)),
      awaits_exec_(target_.kind == Target::Kind::kCommand) {}

Result<> TargetTracker::Follow(int pid) {
  // Records first, so that no mapping falls between them and the scan.
  const Result<> followed = process_events_.Follow(pid);
  processes_.Add(pid);
  return followed ? sampler_.Follow(pid) : followed;
}

Result<> TargetTracker::Start() {
  for (const int pid : ListMembers(target_)) {
    const Result<> followed = Follow(pid);
    if (!followed && std::ranges::count(target_.pids, pid) != 0) return followed;
  }
  return {};
}

Instant TargetTracker::Refresh(Instant now) {
  if (kernel_knows_) return Instant::max();
  if (now < next_refresh_) return next_refresh_;
  // A process whose fork record is still on its way has inherited our events, and following it
  // again would count it twice. So it has to stay unknown for a whole interval.
  std::vector<int> unknown = ListMembers(target_);
  std::erase_if(unknown, [this](int pid) { return processes_.all().contains(pid); });
  for (const int pid : unknown) {
    if (process_events_.is_machine_wide() || std::ranges::count(newcomers_, pid) != 0) {
      std::ignore = Follow(pid);  // Other users' processes are simply left out.
    }
  }
  newcomers_ = std::move(unknown);
  return next_refresh_ = now + kRefreshInterval;
}

void TargetTracker::CatchUp() {
  Target target = target_;
  // A command has no descendants at the start, but it may have by now.
  if (target.kind == Target::Kind::kCommand) target.kind = Target::Kind::kProcesses;
  for (const int pid : ListMembers(target)) {
    if (!processes_.all().contains(pid)) std::ignore = Follow(pid);
  }
}

void TargetTracker::Apply(const ProcessEvent& event) {
  if (!awaits_exec_) return;
  // It does nothing else that leaves a record.
  awaits_exec_ =
      event.pid != target_.pids.front() && event.kind != ProcessEvent::Kind::kRecordsLost;
}

bool TargetTracker::Includes(int pid) const {
  if (awaits_exec_) return false;
  return sampler_.bpf != nullptr || target_.kind == Target::Kind::kAll ||
         processes_.all().contains(pid);
}

}  // namespace pilotlight
