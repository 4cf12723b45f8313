#include "capture/sampling/target.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/file.h"
#include "base/proc_fs.h"
#include "base/text.h"

namespace pilotlight {
namespace {

long FilesystemOf(const std::string& path) {
  struct statfs status{};
  return statfs(path.c_str(), &status) == 0 ? status.f_type : 0;
}

std::vector<int> WithDescendants(std::vector<int> pids) {
  std::multimap<int, int> children;
  for (const int pid : ListProcesses()) {
    // Started from a shell that is the target, we would be a descendant ourselves.
    if (pid != getpid()) children.emplace(ReadStatusNumber(pid, "PPid").value_or(0), pid);
  }
  for (std::size_t next = 0; next < pids.size(); ++next) {
    const auto [first, last] = children.equal_range(pids[next]);
    for (auto child = first; child != last; ++child) pids.push_back(child->second);
    children.erase(first, last);
  }
  return pids;
}

void AddCgroupMembers(const std::filesystem::path& cgroup, std::vector<int>& pids) {
  const std::string listed = ReadFile(cgroup / "cgroup.procs").value_or("");
  for (const std::string_view line : SplitText(listed, '\n')) {
    // A process outside our PID namespace is listed as zero.
    if (const int pid = ParseNumber<int>(line).value_or(0); pid > 0) pids.push_back(pid);
  }
  std::error_code error;
  for (std::filesystem::directory_iterator entry(cgroup, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->is_directory(error)) AddCgroupMembers(entry->path(), pids);
  }
}

Result<> CheckProcess(int pid) {
  const auto process = ReadStatusNumber(pid, "Tgid");
  if (!process) {
    return Fail(ErrorCode::kNotFound, "there is no process {}; find its id with 'ps' or 'pgrep'",
                pid);
  }
  if (static_cast<int>(*process) != pid) {
    return Fail("{} is a thread of process {}; use -p {} and select {{tid=\"{}\"}} when reading",
                pid, *process, *process, pid);
  }
  if (ReadProcFile(pid, "status").contains("State:\tZ") && ListThreads(pid).size() <= 1) {
    return Fail(ErrorCode::kNotFound, "process {} has already exited; choose a running one", pid);
  }
  return {};
}

}  // namespace

Result<> CheckTarget(const Target& target) {
  RETURN_IF_ERROR(CheckProcIsOurs());
  for (const int pid : target.pids) RETURN_IF_ERROR(CheckProcess(pid));
  if (target.kind != Target::Kind::kCgroup) return {};
  const bool on_cgroups = IsCgroupV2(target) || FilesystemOf(target.cgroup) == CGROUP_SUPER_MAGIC;
  if (on_cgroups && std::filesystem::is_directory(target.cgroup)) return {};
  return Fail(ErrorCode::kNotFound,
              "{} is not a cgroup; give its directory, such as "
              "/sys/fs/cgroup/system.slice/nginx.service",
              target.cgroup);
}

std::vector<int> ListMembers(const Target& target) {
  std::vector<int> pids;
  switch (target.kind) {
    case Target::Kind::kAll:
      return ListProcesses();
    case Target::Kind::kCommand:
      return target.pids;
    case Target::Kind::kProcesses:
      pids = WithDescendants(target.pids);
      break;
    case Target::Kind::kCgroup:
      AddCgroupMembers(target.cgroup, pids);
      break;
  }
  std::ranges::sort(pids);
  pids.erase(std::ranges::unique(pids).begin(), pids.end());
  return pids;
}

bool IsCgroupV2(const Target& target) {
  return target.kind == Target::Kind::kCgroup && FilesystemOf(target.cgroup) == CGROUP2_SUPER_MAGIC;
}

}  // namespace pilotlight
