#include "capture/process/task_files.h"

#include <fcntl.h>

#include <filesystem>

#include "base/file.h"
#include "base/proc_fs.h"
#include "capture/process/environment.h"

namespace pilotlight {

TaskFiles::TaskFiles(int task)
    : task_(task),
      root_(OpenFile(fmt::format("/proc/{}/root", task), O_PATH).value_or(UniqueFd())) {}

UniqueFd TaskFiles::OpenAbsolute(const std::string& path) const {
  return root_ ? OpenInRoot(root_.get(), path).value_or(UniqueFd()) : UniqueFd();
}

std::string TaskFiles::CurrentDirectory() const {
  const std::string root = ReadProcLink(task_, "root");
  const std::string current = ReadProcLink(task_, "cwd");
  if (root.empty() || !current.starts_with(root)) return {};
  return root == "/" ? current : current.substr(root.size());
}

std::string TaskFiles::Find(std::string_view path) const {
  const auto find_in = [&](std::string_view directory) {
    const std::string whole = fmt::format("{}/{}", directory, path);
    return OpenAbsolute(whole) ? std::filesystem::path(whole).lexically_normal().string() : "";
  };
  if (path.starts_with('/')) return find_in("");
  std::string found = find_in(CurrentDirectory());
  if (!found.empty()) return found;
  const std::string environment = ReadProcFile(task_, "environ");
  const std::string_view first = Variable(environment, "PWD");
  return first.empty() ? "" : find_in(first);
}

UniqueFd TaskFiles::Open(std::string_view path) const {
  return OpenAbsolute(path.starts_with('/') ? std::string(path) : Find(path));
}

}  // namespace pilotlight
