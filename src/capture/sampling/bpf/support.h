#pragma once

#include <string_view>

#include "base/result.h"

namespace pilotlight {

// Whether our BPF programs may be loaded here: the kernel's version, its type information and our
// capabilities. The error gives the remedy.
Result<> CheckBpfSupport();

// The one check by version. Before 6.1.36 and 6.3.10, reading user memory from an interrupt can
// deadlock a kernel built with HARDENED_USERCOPY (mended by its commit d319f344561d).
// `release` is uname's. Distributions freeze that, so `origin` is where they name the upstream
// version: uname's version on Debian, /proc/version_signature on Ubuntu.
Result<> CheckKernelVersion(std::string_view release, std::string_view origin);

bool HasCapability(int capability);

}  // namespace pilotlight
