#include "runtimes/jit/log_finder.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>

#include "base/file.h"
#include "base/proc_fs.h"
#include "base/text.h"
#include "runtimes/deployed_file.h"

namespace pilotlight {
namespace {

constexpr std::int64_t kSlackSeconds = 2;  // Files' times are coarse.

// Of a line of /proc/PID/status with several.
std::optional<std::uint64_t> LastNumber(std::string_view status, std::string_view field) {
  const std::size_t at = status.find(fmt::format("\n{}:", field));
  if (at == std::string_view::npos) return std::nullopt;
  status.remove_prefix(at + 1);
  const std::string_view line = TakeUntil(status, '\n');
  return ParseNumber<std::uint64_t>(line.substr(line.rfind('\t') + 1));
}

}  // namespace

LogFinder::LogFinder(int pid) : pid_(pid), start_ticks_(StartTicks(pid)) { Refresh(); }

void LogFinder::Refresh() {
  const std::string status = ReadProcFile(pid_, "status");
  const auto user = LastNumber(status, "Uid");  // The one that owns the files it creates.
  auto root = OpenFile(fmt::format("/proc/{}/root", pid_), O_PATH);
  if (!user || !root || StartTicks(pid_) != start_ticks_) return;
  user_ = *user;
  own_pid_ = LastNumber(status, "NStgid").value_or(pid_);
  root_ = std::move(*root);
}

UniqueFd LogFinder::OpenPerfMap() const {
  if (!root_) return {};
  const std::string path = fmt::format("/tmp/perf-{}.map", own_pid_);
  open_how how{.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
               .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  const UniqueFd found(syscall(SYS_openat2, root_.get(), path.c_str(), &how, sizeof how));
  return IfTrusted(found.get());
}

UniqueFd LogFinder::OpenJitDump(const Space& space) const {
  if (!root_) return {};
  // A forked child still maps its parent's.
  const std::string name = fmt::format("/jit-{}.dump", own_pid_);
  for (const auto& [start, end, offset, file, displaced_at] : space.mappings()) {
    if (!file || !file->path.ends_with(name)) continue;
    auto open = file->binary;
    if (!open) open = OpenMapped({start, end, offset, file->inode, file->path}, std::array{pid_});
    if (UniqueFd trusted = open ? IfTrusted(open->fd.get()) : UniqueFd()) return trusted;
  }
  return {};
}

UniqueFd LogFinder::IfTrusted(int path_fd) const {
  struct stat status{};
  if (fstat(path_fd, &status) != 0 || status.st_uid != user_ || status.st_nlink > 1 ||
      status.st_mtim.tv_sec < StartTime(start_ticks_) - kSlackSeconds) {
    return {};
  }
  return ReopenRegularFile(path_fd).value_or(UniqueFd());
}

}  // namespace pilotlight
