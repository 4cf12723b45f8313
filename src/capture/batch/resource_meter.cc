#include "capture/batch/resource_meter.h"

#include "base/file.h"
#include "base/proc_fs.h"
#include "profile/memory_types.h"
#include "profile/throttling.h"

namespace pilotlight {
namespace {

std::string ReadMounts() { return ReadFile("/proc/self/mountinfo").value_or(""); }

}  // namespace

ResourceMeter::ResourceMeter(ProcessTable& processes)
    : processes_(processes), memory_(ReadMounts()), cpu_(ReadMounts()) {}

void ResourceMeter::Report(Instant now, BatchBuilder& batch) {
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
    const Membership& cgroups = CgroupsOf(process, now);
    if (const auto throttled = cpu_.TakeThrottling(cgroups.cpu, now)) {
      const std::string cores = fmt::format("{:g}", throttled->cores);
      const LabelText limit{measures::kCpuLimitLabel, cores};
      batch.AddMeasure(measures::kThrottledTime, throttled->time.count(), {&limit, 1}, process);
    }
    if (const auto limit = memory_.LimitOf(cgroups.memory, now)) {
      batch.AddMeasure(kCgroupLimit, limit->bytes, {}, process);
      batch.AddMeasure(kCgroupUsed, limit->used, {}, process);
    }
  }
  sizes_.EndRound();
  memory_.Sweep(now);
  cpu_.Sweep(now);
  std::erase_if(memberships_, [](const auto& entry) { return entry.first->ended; });
}

// A process that is moved to another cgroup mostly is while it is young.
const ResourceMeter::Membership& ResourceMeter::CgroupsOf(const std::shared_ptr<Process>& process,
                                                          Instant now) {
  constexpr Duration kLongestGap = 2min;
  Membership& known = memberships_.try_emplace(process, "", "", now, now).first->second;
  if (now >= known.next_read) {
    const std::string cgroups = ReadProcFile(process->pid, "cgroup");
    known.memory = memory_.DirectoryOf(cgroups);
    known.cpu = cpu_.DirectoryOf(cgroups);
    known.next_read = now + std::min(now - known.first_read, kLongestGap);
  }
  return known;
}

}  // namespace pilotlight
