#include "capture/process/cpu_cgroups.h"

#include "base/file.h"
#include "base/text.h"

namespace pilotlight {
namespace {

constexpr Duration kUnlimitedRecheck = 30s;

std::optional<Duration> ReadThrottled(const std::string& directory) {
  const std::string statistics = ReadFile(directory + "/cpu.stat").value_or("");
  for (std::string_view line : SplitText(statistics, '\n')) {
    const std::string_view name = TakeUntil(line, ' ');
    const auto number = ParseNumber<std::int64_t>(line).value_or(0);
    if (name == "throttled_usec") return number * 1us;
    if (name == "throttled_time") return number * 1ns;
  }
  return std::nullopt;
}

}  // namespace

std::optional<double> CpuCgroups::ReadLimit(const std::string& directory) const {
  const auto read = [&](const char* name) { return ReadFile(directory + name).value_or(""); };
  const std::string text = read(is_v2() ? "/cpu.max" : "/cpu.cfs_quota_us");
  std::string_view rest = Trim(text);
  const double quota = ParseNumber<double>(TakeUntil(rest, ' ')).value_or(0);
  if (quota <= 0) return std::nullopt;
  const std::string period = is_v2() ? std::string(rest) : read("/cpu.cfs_period_us");
  return quota / ParseNumber<double>(Trim(period)).value_or(100'000);
}

std::optional<Throttling> CpuCgroups::TakeThrottling(const std::string& directory, Instant now) {
  Cgroup& cgroup = cgroups_[directory];
  if (now < cgroup.next_read) return std::nullopt;
  // A limit on all that is mounted is on the machine as we see it, and on no one service.
  for (std::string_view above = directory;
       cgroup.limited.empty() && above.size() > mount_point().size();
       above = above.substr(0, above.rfind('/'))) {
    if (ReadLimit(std::string(above))) cgroup.limited = above;
  }
  cgroup.next_read = now + (cgroup.limited.empty() ? kUnlimitedRecheck : 1ns);
  if (cgroup.limited.empty()) return std::nullopt;
  const auto before = std::exchange(cgroup.throttled, ReadThrottled(cgroup.limited));
  if (!before || !cgroup.throttled || *cgroup.throttled <= *before) return std::nullopt;
  const std::optional<double> cores = ReadLimit(cgroup.limited);
  return cores ? std::optional<Throttling>({*cgroup.throttled - *before, *cores}) : std::nullopt;
}

void CpuCgroups::Sweep(Instant now) {
  std::erase_if(cgroups_, [now](const auto& entry) { return entry.second.next_read < now; });
}

}  // namespace pilotlight
