#pragma once

#include <string>
#include <string_view>

namespace pilotlight {

// Where one controller's cgroups are, v1 or v2.
class CgroupMount {
 public:
  // From the text of /proc/self/mountinfo. `controller` is a literal.
  CgroupMount(std::string_view mounts, std::string_view controller);

  // From the text of /proc/PID/cgroup. Empty if that cgroup is not mounted here.
  std::string DirectoryOf(std::string_view cgroups) const;

  bool is_v2() const { return is_v2_; }
  const std::string& mount_point() const { return mount_point_; }  // Empty if there is none.

 private:
  bool IsNamedIn(std::string_view controllers) const;

  std::string_view controller_;
  bool is_v2_ = false;
  std::string root_;  // The cgroup that is mounted.
  std::string mount_point_;
};

}  // namespace pilotlight
