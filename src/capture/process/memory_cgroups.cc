#include "capture/process/memory_cgroups.h"

#include <algorithm>

#include "base/file.h"
#include "base/text.h"

namespace pilotlight {
namespace {

// Most cgroups have no limit, and few ever get one.
constexpr Duration kUnlimitedRecheck = 30s;
constexpr std::uint64_t kNoLimitFrom = 1ULL << 60;  // v1 writes "none" as nearly 2^63.

bool NamesMemory(std::string_view controllers) {
  return std::ranges::count(SplitText(controllers, ','), "memory") != 0;
}

std::string_view WithoutLastSlash(std::string_view path) {
  return path.ends_with('/') ? path.substr(0, path.size() - 1) : path;
}

std::optional<std::uint64_t> ReadNumber(const std::string& path) {
  return ParseNumber<std::uint64_t>(Trim(ReadFile(path).value_or("")));
}

std::uint64_t Room(const MemoryLimit& limit) { return limit.bytes - limit.used; }

}  // namespace

MemoryCgroups::MemoryCgroups(std::string_view mounts) {
  // ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS [TAG...] - TYPE SOURCE SUPER_OPTIONS
  for (const std::string_view line : SplitText(mounts, '\n')) {
    const std::vector<std::string_view> fields = SplitText(line, ' ');
    if (fields.size() < 10) continue;
    const std::string_view type = fields[fields.size() - 3];
    const bool is_v1 = type == "cgroup" && NamesMemory(fields.back());
    if (!is_v1 && (type != "cgroup2" || !mount_point_.empty())) continue;
    is_v2_ = !is_v1;
    root_ = WithoutLastSlash(fields[3]);
    mount_point_ = fields[4];
    if (is_v1) return;  // A controller is in only one hierarchy.
  }
}

std::string MemoryCgroups::DirectoryOf(std::string_view cgroups) const {
  if (mount_point_.empty()) return {};
  for (std::string_view line : SplitText(cgroups, '\n')) {
    TakeUntil(line, ':');
    const std::string_view controllers = TakeUntil(line, ':');
    if (is_v2_ ? !controllers.empty() : !NamesMemory(controllers)) continue;
    if (!line.starts_with(root_)) return {};
    const std::string_view below = WithoutLastSlash(line.substr(root_.size()));
    // One outside our cgroup namespace starts with "/..".
    const bool is_below = below.empty() || (below.front() == '/' && !below.starts_with("/.."));
    return is_below ? mount_point_ + std::string(below) : "";
  }
  return {};
}

std::optional<MemoryLimit> MemoryCgroups::LimitOf(std::string_view directory, Instant now) {
  std::optional<MemoryLimit> tightest;
  while (!mount_point_.empty() && directory.starts_with(mount_point_)) {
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
  const auto bytes = ReadNumber(directory + (is_v2_ ? "/memory.max" : "/memory.limit_in_bytes"));
  if (!bytes || *bytes >= kNoLimitFrom) return std::nullopt;
  auto used = ReadNumber(directory + (is_v2_ ? "/memory.current" : "/memory.usage_in_bytes"));
  if (!used) return std::nullopt;
  const std::string statistics = ReadFile(directory + "/memory.stat").value_or("");
  for (std::string_view line : SplitText(statistics, '\n')) {
    const std::string_view name = TakeUntil(line, ' ');
    const bool is_cache =
        is_v2_ ? name == "active_file" || name == "inactive_file" || name == "slab_reclaimable"
               : name == "total_active_file" || name == "total_inactive_file";
    if (is_cache) *used -= std::min(*used, ParseNumber<std::uint64_t>(line).value_or(0));
  }
  return MemoryLimit{*bytes, std::min(*used, *bytes)};
}

}  // namespace pilotlight
