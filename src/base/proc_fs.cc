#include "base/proc_fs.h"

#include <dirent.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <memory>

#include "base/file.h"
#include "base/text.h"

namespace pilotlight {
namespace {

std::vector<int> NumberedEntries(const std::string& path) {
  std::vector<int> numbers;
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(path.c_str()), closedir);
  if (!directory) return numbers;
  while (const dirent* entry = readdir(directory.get())) {
    if (const auto number = ParseNumber<int>(entry->d_name)) numbers.push_back(*number);
  }
  return numbers;
}

std::string ReadLink(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  return size > 0 ? std::string(target.data(), size) : std::string();
}

}  // namespace

Result<> CheckProcIsOurs() {
  if (ReadLink("/proc/self") == std::to_string(getpid())) return {};
  return Fail(
      "/proc is missing or belongs to another PID namespace; mount it anew, as "
      "'unshare --pid --fork --mount-proc' does");
}

std::uint32_t OwnPidNamespace() {
  constexpr ino_t kFirstNamespace = 0xeffffffc;  // PROC_PID_INIT_INO
  struct stat status{};
  return stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == kFirstNamespace
             ? 0
             : status.st_ino;
}

std::vector<int> ListProcesses() { return NumberedEntries("/proc"); }

std::vector<int> ListThreads(int pid) { return NumberedEntries(fmt::format("/proc/{}/task", pid)); }

bool ProcessExists(int pid) { return pid > 0 && (kill(pid, 0) == 0 || errno == EPERM); }

std::string ReadProcFile(int id, std::string_view name) {
  return ReadFile(fmt::format("/proc/{}/{}", id, name)).value_or("");
}

std::string ReadProcLink(int id, std::string_view name) {
  return ReadLink(fmt::format("/proc/{}/{}", id, name));
}

std::optional<std::uint64_t> ReadStatField(int id, std::size_t number) {
  const std::string stat = ReadProcFile(id, "stat");
  const auto fields = SplitText(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  return number - 3 < fields.size() ? ParseNumber<std::uint64_t>(fields[number - 3]) : std::nullopt;
}

std::optional<std::uint64_t> ReadStatusNumber(int id, std::string_view field) {
  return StatusNumber(ReadProcFile(id, "status"), field);
}

std::optional<std::uint64_t> StatusNumber(std::string_view status, std::string_view field) {
  for (std::string_view line : SplitText(status, '\n')) {
    if (TakeUntil(line, ':') != field) continue;
    line = Trim(line);
    return ParseNumber<std::uint64_t>(line.substr(0, line.find_first_of(" \t")));
  }
  return std::nullopt;
}

std::string_view WithoutDeletedMark(std::string_view path) {
  constexpr std::string_view kMark = " (deleted)";
  if (path.ends_with(kMark)) path.remove_suffix(kMark.size());
  return path;
}

std::vector<int> ParseCpuList(std::string_view list) {
  std::vector<int> cpus;
  for (std::string_view range : SplitText(Trim(list), ',')) {
    const int first = ParseNumber<int>(TakeUntil(range, '-')).value_or(0);
    const int last = ParseNumber<int>(range).value_or(first);
    for (int cpu = first; cpu <= last; ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

std::vector<int> OnlineCpus() {
  const auto online = ReadFile("/sys/devices/system/cpu/online");
  return ParseCpuList(online ? *online : fmt::format("0-{}", sysconf(_SC_NPROCESSORS_ONLN) - 1));
}

std::vector<int> PresentCpus() {
  const auto present = ReadFile("/sys/devices/system/cpu/present");
  return present ? ParseCpuList(*present) : OnlineCpus();
}

bool HasRunSince(int tid, std::uint64_t switches) {
  const std::string status = ReadProcFile(tid, "status");
  return status.contains("State:\tR") ||
         StatusNumber(status, "voluntary_ctxt_switches").value_or(0) +
                 StatusNumber(status, "nonvoluntary_ctxt_switches").value_or(0) !=
             switches;
}

}  // namespace pilotlight
