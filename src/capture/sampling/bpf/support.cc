#include "capture/sampling/bpf/support.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/text.h"

namespace pilotlight {
namespace {

KernelVersion ParseVersion(std::string_view text) {
  text = text.substr(0, text.find_first_not_of("0123456789."));
  KernelVersion version{};
  for (int& part : version) part = ParseNumber<int>(TakeUntil(text, '.')).value_or(0);
  return version;
}

}  // namespace

KernelVersion ParseKernelVersion(std::string_view release, std::string_view origin) {
  KernelVersion version = ParseVersion(release);
  for (const std::string_view word : SplitText(origin, ' ')) {
    const KernelVersion named = ParseVersion(word);
    if (named[0] == version[0] && named[1] == version[1]) version = std::max(version, named);
  }
  return version;
}

KernelVersion RunningKernelVersion() {
  utsname system{};
  uname(&system);
  const std::string signature = ReadFile("/proc/version_signature").value_or("");
  return ParseKernelVersion(system.release, fmt::format("{} {}", system.version, signature));
}

bool HasCapability(int capability) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  return syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets.at(capability / 32).effective >> capability % 32 & 1) != 0;
}

Result<> CheckBpfSupport() {
  if (const KernelVersion version = RunningKernelVersion(); version < KernelVersion{5, 10, 0}) {
    return Fail("Linux {}.{}.{} is too old for our BPF programs; upgrade to 5.10 or later",
                version[0], version[1], version[2]);
  }
  if (!HasCapability(CAP_SYS_ADMIN) && !(HasCapability(CAP_BPF) && HasCapability(CAP_PERFMON))) {
    return Fail(ErrorCode::kDenied, "BPF needs root, or CAP_BPF and CAP_PERFMON; run it with sudo");
  }
  return {};
}

}  // namespace pilotlight
