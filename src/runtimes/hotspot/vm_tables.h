#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "runtimes/runtime.h"

namespace pilotlight::hotspot {

// What libjvm says of itself, for its serviceability agent. "Type::field" gives a field's offset,
// or its address if it is static, "Type" gives a size, and "-XX:Name" the address of a flag.
using VmTables = std::unordered_map<std::string, std::uint64_t>;

// Incomplete until the library has been relocated and initialised.
VmTables ReadVmTables(const LoadedBinary& libjvm, const ProcessMemory& memory);

}  // namespace pilotlight::hotspot
