#include "capture/process/cgroup_mount.h"

#include <algorithm>

#include "base/text.h"

namespace pilotlight {
namespace {

std::string_view WithoutLastSlash(std::string_view path) {
  return path.ends_with('/') ? path.substr(0, path.size() - 1) : path;
}

}  // namespace

bool CgroupMount::IsNamedIn(std::string_view controllers) const {
  return std::ranges::count(SplitText(controllers, ','), controller_) != 0;
}

CgroupMount::CgroupMount(std::string_view mounts, std::string_view controller)
    : controller_(controller) {
  // ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS [TAG...] - TYPE SOURCE SUPER_OPTIONS
  for (const std::string_view line : SplitText(mounts, '\n')) {
    const std::vector<std::string_view> fields = SplitText(line, ' ');
    if (fields.size() < 10) continue;
    const std::string_view type = fields[fields.size() - 3];
    const bool is_v1 = type == "cgroup" && IsNamedIn(fields.back());
    if (!is_v1 && (type != "cgroup2" || !mount_point_.empty())) continue;
    is_v2_ = !is_v1;
    root_ = WithoutLastSlash(fields[3]);
    mount_point_ = fields[4];
    if (is_v1) return;  // A controller is in only one hierarchy.
  }
}

std::string CgroupMount::DirectoryOf(std::string_view cgroups) const {
  if (mount_point_.empty()) return {};
  for (std::string_view line : SplitText(cgroups, '\n')) {
    TakeUntil(line, ':');
    const std::string_view controllers = TakeUntil(line, ':');
    if (is_v2_ ? !controllers.empty() : !IsNamedIn(controllers)) continue;
    if (!line.starts_with(root_)) return {};
    const std::string_view below = WithoutLastSlash(line.substr(root_.size()));
    // One outside our cgroup namespace starts with "/..".
    const bool is_below = below.empty() || (below.front() == '/' && !below.starts_with("/.."));
    return is_below ? mount_point_ + std::string(below) : "";
  }
  return {};
}

}  // namespace pilotlight
