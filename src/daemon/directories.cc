#include "daemon/directories.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace pilotlight {
namespace {

// The path in an environment variable. After sudo that may be another user's, and is then ignored.
std::string OwnPath(const char* variable) {
  const char* path = std::getenv(variable);
  if (path == nullptr || *path != '/') return "";
  struct stat status{};
  const bool ours = stat(path, &status) == 0 ? status.st_uid == geteuid() || access(path, W_OK) == 0
                                             : errno == ENOENT;
  return ours ? path : "";
}

std::string HomeOf(uid_t user) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> buffer{};
  getpwuid_r(user, &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->pw_dir : "";
}

Result<std::string> XdgPath(const char* variable, std::string_view in_home, std::string_view name) {
  if (const std::string base = OwnPath(variable); !base.empty()) {
    return fmt::format("{}/{}", base, name);
  }
  std::string home = OwnPath("HOME");
  if (home.empty()) home = HomeOf(geteuid());
  if (home.empty()) return Fail("user {} has no home directory; set {}", geteuid(), variable);
  return fmt::format("{}/{}/{}", home, in_home, name);
}

}  // namespace

Result<std::string> DefaultDataDirectory() {
  constexpr const char* kSystemStore = "/var/lib/pilotlight";
  struct stat status{};
  if (geteuid() == 0 || (stat(kSystemStore, &status) == 0 && status.st_uid == geteuid())) {
    return kSystemStore;
  }
  return XdgPath("XDG_DATA_HOME", ".local/share", "pilotlight");
}

std::string DataDirectoryOf(uid_t user) { return HomeOf(user) + "/.local/share/pilotlight"; }

Result<std::string> DefaultSpoolDirectory() {
  if (geteuid() == 0) return "/var/spool/pilotlight";
  return XdgPath("XDG_STATE_HOME", ".local/state", "pilotlight/spool");
}

}  // namespace pilotlight
