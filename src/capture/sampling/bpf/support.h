#pragma once

#include <array>
#include <string_view>

#include "base/result.h"

namespace pilotlight {

using KernelVersion = std::array<int, 3>;

// `release` is uname's. Distributions freeze that, so `origin` is where they name the upstream
// version: uname's version on Debian, /proc/version_signature on Ubuntu.
KernelVersion ParseKernelVersion(std::string_view release, std::string_view origin);
KernelVersion RunningKernelVersion();

// Whether our BPF programs may be loaded here: the kernel's version and our capabilities. The error
// gives the remedy.
Result<> CheckBpfSupport();

bool HasCapability(int capability);

}  // namespace pilotlight
