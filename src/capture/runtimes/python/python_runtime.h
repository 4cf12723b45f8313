#pragma once

#include "capture/runtimes/runtime.h"

namespace pilotlight::python {

Result<std::unique_ptr<Runtime>> Attach(const Candidate& binary, RuntimeHost& host);

inline constexpr RuntimeModule kModule{"CPython", "libpython", Attach};

}  // namespace pilotlight::python
