#pragma once

#include <memory>

#include "runtimes/jit/log_format.h"

namespace pilotlight {

// jit-PID.dump, as in Linux's tools/perf/Documentation/jitdump-specification.txt.
std::unique_ptr<LogFormat> MakeJitDumpFormat();

}  // namespace pilotlight
