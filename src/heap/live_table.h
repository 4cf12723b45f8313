#pragma once

// The sampled blocks and mappings that are live. Nothing here takes a lock or waits, so it can be
// used from signal handlers, and a fork may happen at any point.

#include <atomic>
#include <cstdint>
#include <optional>

#include "heap/protocol.h"

#pragma GCC visibility push(hidden)

namespace pilotlight::heap {

extern "C" Table pilotlight_heap_table;

// How many live blocks share each value of FilterIndex.
extern std::atomic<std::uint8_t> block_filter[1 << 16];

// Neighbouring blocks share a cache line of the filter, as they are often freed together.
inline std::uint16_t FilterIndex(const void* block) {
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  return address >> 10 ^ address >> 26;
}

inline bool MayBeLive(const void* block) {
  return block_filter[FilterIndex(block)].load(std::memory_order_relaxed) != 0;
}

void AddBlock(const void* block, const AllocationInfo& info);
// Call it before the allocator has the block back, and may hand it to another thread.
std::optional<AllocationInfo> RemoveBlock(const void* block);
// That of its draw, if the block is here.
std::optional<std::uint64_t> IdOfBlock(const void* block);
std::uint32_t LiveBlockCount();

void AddMapping(PageRange range, const AllocationInfo& info);
// Trims or splits what overlaps `range`. Returns the draw of one such mapping.
std::optional<AllocationInfo> RemovePages(PageRange range);
std::uint32_t LiveMappingCount();

}  // namespace pilotlight::heap

#pragma GCC visibility pop
