#include "capture/process/cpu_cgroups.h"

#include "base/file.h"
#include "base/text.h"

namespace pilotlight {
namespace {

constexpr Duration kUnlimitedRecheck = 30s;

// From cpu.stat, which has v2's times in microseconds and v1's in nanoseconds.
std::optional<Duration> ReadStatistic(const std::string& directory, std::string_view prefix) {
  const std::string statistics = ReadFile(directory + "/cpu.stat").value_or("");
  for (std::string_view line : SplitText(statistics, '\n')) {
    const std::string_view name = TakeUntil(line, ' ');
    if (!name.starts_with(prefix)) continue;
    return ParseNumber<std::int64_t>(line).value_or(0) * (name.ends_with("_usec") ? 1000ns : 1ns);
  }
  return std::nullopt;
}

// Nothing where v1 has `cpuacct` in another hierarchy.
std::optional<Duration> ReadUsed(const std::string& directory, bool is_v2) {
  if (is_v2) return ReadStatistic(directory, "usage_");
  const auto nanos =
      ParseNumber<std::int64_t>(Trim(ReadFile(directory + "/cpuacct.usage").value_or("")));
  return nanos ? std::optional(Duration(*nanos)) : std::nullopt;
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

// The nearest, and those above it that are no wider. A pod of one container has its limit twice,
// and since Linux 6.4 their periods end at different times, so either may do most of the holding.
std::vector<CpuCgroups::Limit> CpuCgroups::FindLimits(std::string_view directory) const {
  std::vector<Limit> limits;
  std::optional<double> least;
  // A limit on all that is mounted is on the machine as we see it, and on no one service.
  for (; directory.size() > mount_point().size();
       directory = directory.substr(0, directory.rfind('/'))) {
    const std::optional<double> cores = ReadLimit(std::string(directory));
    if (!cores || (least && *cores > *least)) continue;
    least = cores;
    limits.push_back({std::string(directory)});
  }
  return limits;
}

std::optional<Throttling> CpuCgroups::TakeThrottling(const std::string& directory, Instant now) {
  Cgroup& cgroup = cgroups_[directory];
  if (now < cgroup.next_read) return std::nullopt;
  if (cgroup.limits.empty()) cgroup.limits = FindLimits(directory);
  cgroup.next_read = now + (cgroup.limits.empty() ? kUnlimitedRecheck : 1ns);
  Duration longest{};
  const Limit* holding = nullptr;
  for (Limit& limit : cgroup.limits) {
    const auto before =
        std::exchange(limit.throttled, ReadStatistic(limit.directory, "throttled_"));
    if (!before || !limit.throttled || *limit.throttled - *before <= longest) continue;
    longest = *limit.throttled - *before;
    holding = &limit;
  }
  if (holding == nullptr) return std::nullopt;
  if (holding->directory != directory) {
    const auto before = std::exchange(cgroup.used, ReadUsed(directory, is_v2()));
    if (cgroup.used && cgroup.used == before.value_or(*cgroup.used)) return std::nullopt;
  }
  const std::optional<double> cores = ReadLimit(holding->directory);
  return cores ? std::optional<Throttling>({longest, *cores}) : std::nullopt;
}

void CpuCgroups::Sweep(Instant now) {
  std::erase_if(cgroups_, [now](const auto& entry) { return entry.second.next_read < now; });
}

}  // namespace pilotlight
