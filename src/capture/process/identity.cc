#include "capture/process/identity.h"

#include "base/percent_decode.h"
#include "base/text.h"

namespace pilotlight {
namespace {

void ReadEnvironment(std::string_view environment, Identity& identity) {
  std::string attribute_name;
  for (std::string_view value : SplitText(environment, '\0')) {
    const std::string_view variable = TakeUntil(value, '=');
    if (variable == "OTEL_SERVICE_NAME") identity.declared_service = value;
    if (variable != "OTEL_RESOURCE_ATTRIBUTES") continue;
    for (std::string_view attribute : SplitText(value, ',')) {
      const std::string_view key = Trim(TakeUntil(attribute, '='));
      if (key == "service.name") attribute_name = PercentDecoded(Trim(attribute));
      if (key == "service.version") identity.version = PercentDecoded(Trim(attribute));
    }
  }
  if (identity.declared_service.empty()) identity.declared_service = attribute_name;
}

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

Identity Identity::Parse(std::string_view environment, std::string_view cgroups) {
  Identity identity;
  ReadEnvironment(environment, identity);
  ReadCgroups(cgroups, identity);
  return identity;
}

std::string_view Identity::ServiceName(std::string_view fallback) const {
  for (const std::string* name : {&declared_service, &systemd_service}) {
    if (!name->empty()) return *name;
  }
  return fallback;
}

}  // namespace pilotlight
