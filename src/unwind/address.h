#pragma once

#include <compare>
#include <cstdint>

namespace pilotlight {

// Confusing these spaces yields plausible, wrong names, so each has its own type.
template <class Space>
struct Address {
  std::uint64_t value = 0;
  auto operator<=>(const Address&) const = default;
};
using RuntimeAddress = Address<struct RuntimeSpace>;  // In a process.
using FileOffset = Address<struct FileSpace>;
using ElfAddress = Address<struct ElfSpace>;  // As in symbol tables.

enum class Machine : std::uint8_t { kX86, kArm64 };  // Both 64 bits wide.

#if defined(__aarch64__)
inline constexpr Machine kHostMachine = Machine::kArm64;
#else
inline constexpr Machine kHostMachine = Machine::kX86;
#endif

}  // namespace pilotlight
