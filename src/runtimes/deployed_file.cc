#include "runtimes/deployed_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ctime>

#include "base/file.h"
#include "base/proc_fs.h"

namespace pilotlight {

std::uint64_t StartTicks(int pid) {
  constexpr std::size_t kStartTime = 22;
  return ReadStatField(pid, kStartTime).value_or(0);
}

std::int64_t StartTime(std::uint64_t ticks) {
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  return time(nullptr) - uptime.tv_sec + ticks / sysconf(_SC_CLK_TCK);
}

UniqueFd OpenDeployedFile(int pid, const std::string& path) {
  constexpr std::int64_t kSlack = 2;  // Files' times are coarse too.
  const auto root = OpenFile(fmt::format("/proc/{}/root", pid), O_PATH);
  UniqueFd file = root ? OpenInRoot(root->get(), path).value_or(UniqueFd()) : UniqueFd();
  struct stat status{};
  const bool is_unchanged = fstat(file.get(), &status) == 0 &&
                            status.st_ctim.tv_sec <= StartTime(StartTicks(pid)) + kSlack;
  return is_unchanged ? std::move(file) : UniqueFd();
}

std::optional<std::string> ReadDeployedFile(int pid, const std::string& path) {
  Result<std::string> bytes = ReadAll(OpenDeployedFile(pid, path).get(), kLargestDeployedFile);
  return bytes ? std::optional(*std::move(bytes)) : std::nullopt;
}

}  // namespace pilotlight
