#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "runtimes/dotnet/metadata.h"

namespace pilotlight::dotnet {

// An assembly's files and lines.
class PortablePdb final : ProcessMemory {
 public:
  // The one within the assembly at `path`, or else beside it. Null unless it is of that very build.
  static std::unique_ptr<PortablePdb> Find(int pid, const std::string& path);
  static std::unique_ptr<PortablePdb> Parse(std::string bytes);

  struct Place {
    std::string file;
    std::uint32_t line = 0;  // Zero without an `offset`.
    std::uint32_t first_line = 0;
  };
  // `offset` is in the method's intermediate language.
  Place PlaceOf(std::uint32_t method, std::optional<std::uint32_t> offset) const;

  std::size_t MemoryBytes() const { return bytes_.size(); }

 private:
  std::size_t ReadSome(std::uint64_t address, std::span<char> to) const override;
  std::string NameOfDocument(std::uint32_t document) const;

  std::string bytes_;
  Metadata metadata_;
};

}  // namespace pilotlight::dotnet
