#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtimes/process_memory.h"

namespace pilotlight {

// Reads many small pieces of a process's memory. The kernel's cost is by the range far more than by
// the byte, so pieces that lie close together are read as one.
class ScatteredReader {
 public:
  explicit ScatteredReader(const ProcessMemory& memory) : memory_(memory) {}

  // One view for each range, empty where it could not be read. They last until the next call.
  // The caller bounds the sizes.
  std::span<const std::string_view> Read(std::span<const ProcessMemory::Range> ranges);

 private:
  const ProcessMemory& memory_;
  std::string buffer_;
  std::vector<std::string_view> views_;
};

}  // namespace pilotlight
