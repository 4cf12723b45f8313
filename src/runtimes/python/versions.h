#pragma once

#include "base/result.h"
#include "runtimes/python/layout.h"
#include "runtimes/runtime.h"

namespace pilotlight::python {

// Whether the binary has CPython's interpreter in it, of whatever version.
bool IsCPython(const LoadedBinary& binary);

// Fails with kUnavailable until the interpreter has started, and otherwise says why this build
// cannot be read.
Result<PythonLayout> FindLayout(const LoadedBinary& binary, const ProcessMemory& memory);

// The offsets that hold for every release of 3.`minor`. Nothing for a version that we do not know.
std::optional<PythonLayout> FixedLayout(std::uint64_t minor);

}  // namespace pilotlight::python
