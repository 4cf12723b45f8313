#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtimes/hotspot/blob.h"

namespace pilotlight::hotspot {

// A place in a method, which may have been inlined.
struct Scope {
  std::uint64_t method = 0;
  std::optional<std::uint32_t> bytecode_index;
};

// The scope at `offset` and those that it is inlined into, outermost first. Offset zero gives just
// the blob's own method. Empty if they cannot be read, or do not lead to that method.
std::vector<Scope> ReadScopes(const Layout& layout, const ProcessMemory& memory, const Blob& blob,
                              std::uint32_t offset);

}  // namespace pilotlight::hotspot
