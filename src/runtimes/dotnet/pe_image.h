#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtimes/process_memory.h"

namespace pilotlight::dotnet {

// Addresses in a PE image are relative to where it is loaded: RVAs.
struct Directory {
  std::uint32_t start = 0;
  std::uint32_t size = 0;
};

// The headers of an assembly, which are the same in its file and in memory.
struct PeHeader {
  struct Section {
    std::uint64_t name;
    std::uint32_t size, start, file_size, file_offset;
    std::uint64_t unused[2];
  };

  static std::optional<PeHeader> Read(const ProcessMemory& memory, std::uint64_t start);

  // Zero if it is in no section.
  std::uint64_t FileOffsetOf(std::uint32_t relative) const;

  std::uint32_t image_size = 0;
  Directory functions, debug, runtime;
  std::vector<Section> sections;
};

}  // namespace pilotlight::dotnet
