#include "capture/process/identity.h"

#include "base/text.h"
#include "capture/process/application.h"

namespace pilotlight {
namespace {

// Docker, containerd, CRI-O and Podman all put a 64-digit id into one part of the path:
// "docker/ID", "docker-ID.scope", "cri-containerd-ID.scope", "kubepods.slice:cri-containerd:ID".
std::string_view ContainerId(std::string_view part) {
  constexpr std::size_t kIdDigits = 64;
  if (part.contains("conmon")) return {};  // The container's monitor, which runs outside it.
  if (part.ends_with(".scope")) part = part.substr(0, part.rfind('.'));
  const std::string_view id = part.substr(part.find_last_not_of("0123456789abcdef") + 1);
  return id.size() == kIdDigits ? id : std::string_view();
}

void ReadCgroups(std::string_view cgroups, Identity& identity) {
  constexpr std::string_view kServiceSuffix = ".service";
  for (std::string_view path : SplitText(cgroups, '\n')) {
    TakeUntil(path, ':');
    const std::string_view controllers = TakeUntil(path, ':');
    std::string_view service;
    for (const std::string_view part : SplitText(path, '/')) {
      if (const std::string_view id = ContainerId(part); !id.empty()) {
        identity.container = id;
        service = {};  // The runtime's own service is not the container's.
      } else if (part.ends_with(kServiceSuffix) && !part.starts_with("user@")) {
        service = part.substr(0, part.size() - kServiceSuffix.size());
      }
    }
    const bool is_systemds = controllers.empty() || controllers == "name=systemd";
    if (is_systemds && !service.empty()) identity.systemd_service = service;
  }
}

}  // namespace

Identity Identity::Parse(Launch launch, std::string_view cgroups) {
  Identity identity{std::move(launch)};
  ReadCgroups(cgroups, identity);
  return identity;
}

std::string_view Identity::ServiceName(std::string_view fallback) const {
  const std::string& application = role.pool.empty() ? launch.application : role.pool;
  if (launch.declared_service.empty() && !application.empty() && IsLauncherUnit(systemd_service)) {
    return application;
  }
  for (const std::string* name :
       {&launch.declared_service, &systemd_service, &application, &launch.script}) {
    if (!name->empty()) return *name;
  }
  return fallback;
}

}  // namespace pilotlight
