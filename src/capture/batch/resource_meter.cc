#include "capture/batch/heap/memory_gauges.h"

#include "base/file.h"
#include "base/proc_fs.h"
#include "profile/memory_types.h"

namespace pilotlight {

MemoryGauges::MemoryGauges(ProcessTable& processes)
    : processes_(processes), cgroups_(ReadFile("/proc/self/mountinfo").value_or("")) {}

void MemoryGauges::Report(Instant now, BatchBuilder& batch) {
  using namespace memory_types;
  for (const auto& [pid, process] : processes_.all()) {
    if (process->exited || process->is_kernel_thread) continue;
    const ResidentSize size = sizes_.Read(pid);
    if (size.empty()) continue;
    if (!process->identity) processes_.Sampled(pid, pid);
    const LabelText anonymous{kBackingLabel, kBackingAnonymous};
    const LabelText file{kBackingLabel, kBackingFile};
    batch.AddMeasure(kRss, size.anonymous, {&anonymous, 1}, process);
    batch.AddMeasure(kRss, size.file, {&file, 1}, process);
    if (const auto limit = cgroups_.LimitOf(CgroupOf(process, now), now)) {
      batch.AddMeasure(kCgroupLimit, limit->bytes, {}, process);
      batch.AddMeasure(kCgroupUsed, limit->used, {}, process);
    }
  }
  sizes_.EndRound();
  cgroups_.Sweep(now);
  std::erase_if(memberships_, [](const auto& entry) { return entry.first->ended; });
}

// A process that is moved to another cgroup mostly is while it is young.
const std::string& MemoryGauges::CgroupOf(const std::shared_ptr<Process>& process, Instant now) {
  constexpr Duration kLongestGap = 2min;
  Membership& known = memberships_.try_emplace(process, "", now, now).first->second;
  if (now >= known.next_read) {
    known.directory = cgroups_.DirectoryOf(ReadProcFile(process->pid, "cgroup"));
    known.next_read = now + std::min(now - known.first_read, kLongestGap);
  }
  return known.directory;
}

}  // namespace pilotlight
