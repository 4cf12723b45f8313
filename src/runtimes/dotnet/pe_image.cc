#include "runtimes/dotnet/pe_image.h"

#include <array>
#include <utility>

namespace pilotlight::dotnet {

std::optional<PeHeader> PeHeader::Read(const ProcessMemory& memory, std::uint64_t start) {
  constexpr std::uint16_t k64Bit = 0x20b;
  constexpr int kMaxSections = 16;
  const auto half = [&](std::uint64_t at) { return memory.Read<std::uint16_t>(at).value_or(0); };
  const std::uint64_t header = start + half(start + 0x3c);
  if (memory.Bytes(start, 2) != "MZ" || memory.Read<std::uint32_t>(header) != 0x4550)
    return std::nullopt;
  const std::uint64_t optional = header + 24;
  const auto directories =
      memory.Read<std::array<Directory, 15>>(optional + (half(optional) == k64Bit ? 112 : 96));
  if (!directories) return std::nullopt;
  PeHeader read{memory.Read<std::uint32_t>(optional + 56).value_or(0), (*directories)[3],
                (*directories)[6], (*directories)[14]};
  read.sections.resize(std::min<int>(half(header + 6), kMaxSections));
  std::uint64_t next = optional + half(header + 20);
  for (Section& section : read.sections) {
    section = memory.Read<Section>(std::exchange(next, next + sizeof section)).value_or(Section{});
  }
  return read;
}

std::uint64_t PeHeader::FileOffsetOf(std::uint32_t relative) const {
  for (const Section& section : sections) {
    if (relative - section.start < section.file_size)
      return section.file_offset + (relative - section.start);
  }
  return 0;
}

}  // namespace pilotlight::dotnet
