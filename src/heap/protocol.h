#pragma once

// What libpilotlight-heap.so shows to a profiler. The library never waits for one and is never
// written to by one. A program may run with an older library than the profiler's, so a change here
// needs a new signature, and readers keep the old one.
//
// For each sampled allocation the library calls its marker, which does nothing, with the fields of
// an AllocationInfo as the first four arguments. Then it keeps the block in the Table until it is
// freed.

#include <cstddef>
#include <cstdint>
#include <string_view>

// A macro, since the library's assembly needs it too.
#define PILOTLIGHT_HEAP_SIGNATURE "pilotlight-heap1"

namespace pilotlight::heap {

inline constexpr std::string_view kLibraryName = "libpilotlight-heap.so";

// The mean number of bytes between samples.
inline constexpr std::string_view kIntervalVariable = "PILOTLIGHT_HEAP_INTERVAL";
inline constexpr std::uint64_t kDefaultInterval = 512 << 10;
inline constexpr std::uint64_t kShortestInterval = 1 << 10;
inline constexpr std::uint64_t kLongestInterval = 1 << 30;

// Precedes the marker function in the library's code, so that a profiler can find both it and the
// table without an ELF parser.
struct MarkerHeader {
  char signature[16];
  std::int64_t table;  // The Table's address minus this field's.
};

// The marker's first instruction, which is where a uprobe goes.
#ifdef __aarch64__
inline constexpr std::string_view kMarkerInstruction = "\x1f\x20\x03\xd5";
#else
inline constexpr std::string_view kMarkerInstruction = "\x90";
#endif

// After the marker, and with the same arguments, it calls a lone return instruction at this
// address, where it has mapped a page of its own file. The address is the same in every process, so
// a breakpoint set before exec sees the first allocation of a program and of all its descendants.
// It fits in 39 bits, below where runtimes put heaps.
inline constexpr std::uint64_t kBreakpointAddress = 0x3e'7011'0000;
// It calls this one instead if it knows that the stack is at most kShallowStack bytes deep. The
// kernel copies a fixed amount of stack for each breakpoint, so this fits more samples in a ring.
inline constexpr std::uint64_t kShallowBreakpointAddress = kBreakpointAddress + 4;
inline constexpr std::uint32_t kShallowStack = 8 << 10;

// A sampled allocation. Its chance of being one was (1 - exp(-size / interval)) / 2^halvings.
struct AllocationInfo {
  std::uint64_t id;  // Random.
  std::uint64_t size;
  std::uint32_t interval;
  std::uint32_t halvings;
};
inline constexpr std::uint32_t kMaxHalvings = 20;

// A live block. It stays in one slot all its life, so a reader cannot miss it.
struct Slot {
  static constexpr std::uint64_t kEmpty = 0;
  static constexpr std::uint64_t kFilling = 1;

  std::uint64_t key;  // One of those two, a block's address, or a mapping's PageRange.
  AllocationInfo info;
};

// What is left of a mapping, in one word so that it can change atomically.
struct PageRange {
  static constexpr int kPageBits = 12;
  static constexpr int kLengthBits = 28;

  std::uint64_t first;
  std::uint64_t end;

  static constexpr PageRange Unpack(std::uint64_t key) {
    const std::uint64_t first = key >> kLengthBits;
    return {first, first + key % (1 << kLengthBits)};
  }
  constexpr std::uint64_t Pack() const { return first << kLengthBits | (end - first); }
  constexpr bool packable() const { return first != 0 && Unpack(Pack()) == *this; }
  constexpr bool Overlaps(PageRange other) const { return first < other.end && other.first < end; }
  constexpr std::uint64_t bytes() const { return (end - first) << kPageBits; }
  constexpr bool operator==(const PageRange&) const = default;
};

// Blocks fill levels of growing size in turn, so a small heap touches few pages.
inline constexpr std::size_t kLevels = 4;
constexpr std::size_t SlotsInLevel(std::size_t level) { return std::size_t{1024} << 2 * level; }
constexpr std::size_t SlotsBelowLevel(std::size_t level) {
  return (SlotsInLevel(level) - SlotsInLevel(0)) / 3;
}
inline constexpr std::size_t kMappingSlots = 4096;

struct Table {
  static constexpr std::uint64_t kMagic = 0x3170'6165'6874'6c70;

  struct Header {
    std::uint64_t magic;          // Zero until the library has started.
    std::uint64_t block_slots;    // How many may be in use, from the first.
    std::uint64_t mapping_slots;  // Likewise.
    std::uint64_t dropped;        // Sampled blocks that found no slot.
  };

  Header header;
  alignas(64) Slot mappings[kMappingSlots];
  Slot blocks[SlotsBelowLevel(kLevels)];
};

}  // namespace pilotlight::heap
