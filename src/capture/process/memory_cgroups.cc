#include "capture/process/memory_cgroups.h"

#include <algorithm>

#include "base/file.h"
#include "base/text.h"

namespace pilotlight {
namespace {

// Most cgroups have no limit, and few ever get one.
constexpr Duration kUnlimitedRecheck = 30s;
constexpr std::uint64_t kNoLimitFrom = 1ULL << 60;  // v1 writes "none" as nearly 2^63.

std::optional<std::uint64_t> ReadNumber(const std::string& path) {
  return ParseNumber<std::uint64_t>(Trim(ReadFile(path).value_or("")));
}

std::uint64_t Room(const MemoryLimit& limit) { return limit.bytes - limit.used; }

}  // namespace

std::optional<MemoryLimit> MemoryCgroups::LimitOf(std::string_view directory, Instant now) {
  std::optional<MemoryLimit> tightest;
  while (!mount_point().empty() && directory.starts_with(mount_point())) {
    auto found = cgroups_.find(directory);
    if (found == cgroups_.end()) found = cgroups_.emplace(directory, Cgroup{}).first;
    auto& [limit, next_read] = found->second;
    if (now >= next_read) {
      limit = Read(found->first);
      next_read = now + (limit ? 1ns : kUnlimitedRecheck);
    }
    if (limit && (!tightest || Room(*limit) < Room(*tightest))) tightest = limit;
    directory = directory.substr(0, directory.rfind('/'));
  }
  return tightest;
}

void MemoryCgroups::Sweep(Instant now) {
  std::erase_if(cgroups_, [now](const auto& entry) { return entry.second.next_read < now; });
}

std::optional<MemoryLimit> MemoryCgroups::Read(const std::string& directory) const {
  const auto bytes = ReadNumber(directory + (is_v2() ? "/memory.max" : "/memory.limit_in_bytes"));
  if (!bytes || *bytes >= kNoLimitFrom) return std::nullopt;
  auto used = ReadNumber(directory + (is_v2() ? "/memory.current" : "/memory.usage_in_bytes"));
  if (!used) return std::nullopt;
  const std::string statistics = ReadFile(directory + "/memory.stat").value_or("");
  for (std::string_view line : SplitText(statistics, '\n')) {
    const std::string_view name = TakeUntil(line, ' ');
    const bool is_cache =
        is_v2() ? name == "active_file" || name == "inactive_file" || name == "slab_reclaimable"
                : name == "total_active_file" || name == "total_inactive_file";
    if (is_cache) *used -= std::min(*used, ParseNumber<std::uint64_t>(line).value_or(0));
  }
  return MemoryLimit{*bytes, std::min(*used, *bytes)};
}

}  // namespace pilotlight
