#include "capture/sampling/bpf/support.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include <array>

#include "base/file.h"
#include "base/text.h"

namespace pilotlight {
namespace {

using Version = std::array<int, 3>;

Version ParseVersion(std::string_view text) {
  text = text.substr(0, text.find_first_not_of("0123456789."));
  Version version{};
  for (int& part : version) part = ParseNumber<int>(TakeUntil(text, '.')).value_or(0);
  return version;
}

}  // namespace

Result<> CheckKernelVersion(std::string_view release, std::string_view origin) {
  Version version = ParseVersion(release);
  for (const std::string_view word : SplitText(origin, ' ')) {
    const Version named = ParseVersion(word);
    if (named[0] == version[0] && named[1] == version[1]) version = std::max(version, named);
  }
  if (version >= Version{6, 3, 10}) return {};
  if (version >= Version{6, 1, 36} && version < Version{6, 2, 0}) return {};
  return Fail("Linux {}.{}.{} {}; upgrade to 6.1.36 or a later 6.1, or to 6.3.10 or later",
              version[0], version[1], version[2],
              version < Version{6, 1, 0} ? "is too old for our BPF programs"
                                         : "can deadlock when a BPF program reads a stack");
}

bool HasCapability(int capability) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  return syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets.at(capability / 32).effective >> capability % 32 & 1) != 0;
}

Result<> CheckBpfSupport() {
  utsname system{};
  uname(&system);
  const std::string signature = ReadFile("/proc/version_signature").value_or("");
  RETURN_IF_ERROR(
      CheckKernelVersion(system.release, fmt::format("{} {}", system.version, signature)));
  if (!HasCapability(CAP_SYS_ADMIN) && !(HasCapability(CAP_BPF) && HasCapability(CAP_PERFMON))) {
    return Fail(ErrorCode::kDenied, "BPF needs root, or CAP_BPF and CAP_PERFMON; run it with sudo");
  }
  if (access("/sys/kernel/btf/vmlinux", R_OK) != 0) {
    return Fail(
        "the kernel's type information is missing; mount /sys, or use a kernel built with "
        "CONFIG_DEBUG_INFO_BTF");
  }
  return {};
}

}  // namespace pilotlight
