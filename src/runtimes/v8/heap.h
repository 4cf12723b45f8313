#pragma once

// Reads V8's objects while its collector may be moving them. Every pointer here is tagged.

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <unordered_map>

#include "runtimes/process_memory.h"
#include "runtimes/v8/layout.h"

namespace pilotlight::v8 {

inline std::optional<std::int32_t> SmallInteger(std::uint64_t word) {
  if (V8IsSmallInteger(word) == 0) return std::nullopt;
  return static_cast<std::int32_t>(word >> 32);
}

// A copy of an object's first bytes.
struct Object {
  std::uint64_t pointer = 0;
  std::uint32_t type = 0;
  std::array<char, 128> bytes{};

  // Zero past the copy.
  template <class T = std::uint64_t>
  T At(std::size_t offset) const {
    T value{};
    if (offset <= bytes.size() - sizeof value) std::memcpy(&value, &bytes[offset], sizeof value);
    return value;
  }

  // Of any kind of array.
  static constexpr std::size_t kElements = 16;
  std::int32_t length() const { return SmallInteger(At(8)).value_or(-1); }
};

class Heap {
 public:
  Heap(const ProcessMemory& memory, Layout layout);

  const ProcessMemory& memory() const { return memory_; }
  const Layout& layout() const { return layout_; }

  // Nothing if it is no object, as after it was moved.
  std::optional<Object> Read(std::uint64_t pointer);
  std::optional<Object> Read(std::uint64_t pointer, std::uint32_t type);
  // Whether it is still where it was read, so that what was read of it since is its own.
  bool IsUnmoved(const Object& object) const;

  std::optional<std::uint32_t> TypeOfMap(std::uint64_t map);

  // The BytecodeArray that `data` is, or that it leads to.
  std::optional<Object> Bytecode(std::uint64_t data);
  // The contents of a ByteArray.
  std::optional<std::string> Bytes(std::uint64_t pointer);
  // Even one past the copy.
  std::optional<std::uint64_t> Field(const Object& object, std::size_t offset) const;
  // Zero if there is none. A weak pointer is made strong.
  std::uint64_t Element(const Object& array, std::int64_t index) const;

 private:
  const ProcessMemory& memory_;
  Layout layout_;
  std::unordered_map<std::uint64_t, std::uint32_t> map_types_;  // Of maps that never move.
};

}  // namespace pilotlight::v8
