#pragma once

// Reads the pools in which CPython keeps blocks of up to 512 bytes (Objects/obmalloc.c). A pool's
// header can be told by its own consistency, so this needs no symbols, and holds for 3.8 to 3.14.

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtimes/process_memory.h"

namespace pilotlight {

class PythonPools {
 public:
  static constexpr std::size_t kSizeClasses = 32;
  static constexpr std::size_t SizeOf(std::size_t size_class) { return 16 * (size_class + 1); }
  using Census = std::array<double, kSizeClasses>;  // Bytes in use.

  // What a block holds.
  struct Content {
    // Where the reference count is, if it is an object that the garbage collector's header
    // precedes.
    std::optional<std::size_t> count_offset;
    bool is_dead = false;           // It waits in one of the interpreter's lists for reuse.
    std::uint64_t fingerprint = 0;  // Of the parts that stay as they are while it lives untouched.
  };

  explicit PythonPools(const ProcessMemory& memory) : memory_(memory) {}

  // Of the pools that start at these addresses. Each stands for `weight` pools.
  Census Count(std::span<const std::uint64_t> addresses, double weight);
  // That of the pools which Count has met, or else the largest possible.
  std::uint64_t pool_size() const { return pool_size_; }

  // The blocks of a class that will be handed out next, in order, as far as one pool has them.
  std::vector<std::uint64_t> NextBlocks(std::size_t size_class) const;
  bool IsInUse(std::uint64_t block, std::size_t size_class) const;
  std::optional<Content> Inspect(std::uint64_t block, std::size_t size_class) const;

 private:
  // Nothing if that is no pool of the class.
  std::optional<std::vector<std::uint64_t>> FreeBlocks(std::uint64_t pool,
                                                       std::size_t size_class) const;
  bool IsType(std::uint64_t address) const;

  const ProcessMemory& memory_;
  std::uint64_t pool_size_ = 16 << 10;
  std::array<std::uint64_t, kSizeClasses> lists_{};  // The heads of those of pools with room.
};

// The addresses in a process at which a pool could start: aligned, anonymous and resident. Of a
// huge process, only one in `one_in`.
struct PoolCandidates {
  std::vector<std::uint64_t> addresses;
  std::uint64_t one_in = 1;

  static PoolCandidates Of(int pid, std::uint64_t pool_size);
};

}  // namespace pilotlight
