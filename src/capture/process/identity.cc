#include "capture/process/identity.h"

#include <re2/re2.h>

#include <algorithm>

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

// "kubepods/burstable/podUID/ID", or under systemd "kubepods-burstable-podUID.slice" with
// underscores for the dashes.
std::string PodUid(std::string_view path) {
  static const RE2 pod(R"(kubepods.*[/-]pod([0-9a-f_-]{32,36})[/.:])");
  std::string uid;
  if (path.contains("conmon") || !RE2::PartialMatch(path, pod, &uid)) return "";
  std::ranges::replace(uid, '_', '-');
  return uid;
}

// systemd names the instance that serves one connection after both its ends:
// "sshd@3-10.0.0.1:22-…".
std::string_view WithoutConnection(std::string_view unit) {
  static const RE2 connection(R"(@\d+-.*[-:.]|@.*(\d+\.){3}\d|@.*:.*:|@\d+-\d+$)");
  return RE2::PartialMatch(unit, connection) ? unit.substr(0, unit.find('@')) : unit;
}

void ReadCgroups(std::string_view cgroups, Identity& identity) {
  constexpr std::string_view kServiceSuffix = ".service";
  bool is_service_contained = false;
  for (std::string_view path : SplitText(cgroups, '\n')) {
    TakeUntil(path, ':');
    const std::string_view controllers = TakeUntil(path, ':');
    std::string_view service;
    bool is_contained = false;
    for (const std::string_view part : SplitText(path, '/')) {
      if (const std::string_view id = ContainerId(part); !id.empty()) {
        identity.container = id;
        is_contained = true;
        service = {};  // The runtime's own service is not the container's.
      } else if (part.ends_with(kServiceSuffix) && !part.starts_with("user@")) {
        service = part.substr(0, part.size() - kServiceSuffix.size());
      }
    }
    if (identity.pod_uid.empty()) identity.pod_uid = PodUid(path);
    const bool is_systemds = controllers.empty() || controllers == "name=systemd";
    if (is_systemds && !service.empty()) {
      identity.systemd_service = WithoutConnection(service);
      is_service_contained = is_contained;
    }
  }
  // With hybrid cgroups, a runtime can leave a container in its own service in one hierarchy.
  if (!identity.container.empty() && !is_service_contained) identity.systemd_service.clear();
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
