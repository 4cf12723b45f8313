#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "runtimes/process_memory.h"

namespace pilotlight::hotspot {

// A copy of one of the JVM's structures.
class StructCopy {
 public:
  // As much of it as can be read, up to `size` bytes or 1 MiB.
  StructCopy(const ProcessMemory& memory, std::uint64_t address, std::uint64_t size);

  StructCopy(std::uint64_t address, std::string bytes)
      : address_(address), bytes_(std::move(bytes)) {}

  // One for each address, nearly always in a single read.
  static std::vector<StructCopy> Several(const ProcessMemory& memory,
                                         std::span<const std::uint64_t> addresses,
                                         std::size_t size);

  std::uint64_t address() const { return address_; }
  std::size_t size() const { return bytes_.size(); }

  // Zero if it lies outside the copy.
  template <class T = std::uint64_t>
  T At(std::uint64_t offset) const {
    T value{};
    if (const std::string_view bytes = Slice(offset, sizeof value); bytes.size() == sizeof value) {
      std::memcpy(&value, bytes.data(), sizeof value);
    }
    return value;
  }

  // Cut to what the copy has.
  std::string_view Slice(std::uint64_t offset, std::uint64_t size = std::string_view::npos) const {
    return offset < bytes_.size() ? std::string_view(bytes_).substr(offset, size) : "";
  }

 private:
  std::uint64_t address_;
  std::string bytes_;
};

// Reads each page once: for a burst of small reads, such as a table's strings.
class PagedMemory final : public ProcessMemory {
 public:
  explicit PagedMemory(const ProcessMemory& memory) : memory_(memory) {}

  std::size_t ReadSome(std::uint64_t address, std::span<char> to) const override;

 private:
  const ProcessMemory& memory_;
  mutable std::unordered_map<std::uint64_t, StructCopy> pages_;
};

}  // namespace pilotlight::hotspot
