#pragma once

#include <cstdint>

#include "runtimes/hotspot/blob.h"

namespace pilotlight::hotspot {

// The compilers record a scope only where the JVM may need one: at calls, polls and traps. This is
// the first that a thread at `pc` would come to, or zero if it would return first. The next one by
// address is no guide, since cold paths are laid out together at the end.
std::uint32_t NearestScope(const Blob& blob, const ProcessMemory& memory, std::uint64_t pc);

}  // namespace pilotlight::hotspot
