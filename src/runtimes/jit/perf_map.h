#pragma once

#include <memory>

#include "runtimes/jit/log_format.h"

namespace pilotlight {

// /tmp/perf-PID.map: lines of "START SIZE NAME", the numbers in hex. It tells no times.
std::unique_ptr<LogFormat> MakePerfMapFormat();

}  // namespace pilotlight
