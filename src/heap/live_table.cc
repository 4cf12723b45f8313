#include "heap/live_table.h"

#include <span>

namespace pilotlight::heap {

constinit Table pilotlight_heap_table{};
constinit std::atomic<std::uint8_t> block_filter[1 << 16]{};

namespace {

constexpr std::size_t kBucketSlots = 8;

constinit Table& table = pilotlight_heap_table;
constinit std::atomic<std::uint32_t> live_blocks;
constinit std::atomic<std::uint32_t> live_mappings;

std::uint64_t Load(std::uint64_t& word) { return std::atomic_ref(word).load(); }

bool Replace(std::uint64_t& word, std::uint64_t expected, std::uint64_t desired) {
  return std::atomic_ref(word).compare_exchange_strong(expected, desired);
}

void RaiseTo(std::uint64_t& word, std::uint64_t least) {
  for (std::uint64_t seen = Load(word); seen < least && !Replace(word, seen, least);) {
    seen = Load(word);
  }
}

void CountDropped() { ++std::atomic_ref(table.header.dropped); }

// The slot that now holds the entry, or null if none was empty.
Slot* Fill(std::span<Slot> slots, std::uint64_t key, const AllocationInfo& info) {
  for (Slot& slot : slots) {
    if (Load(slot.key) != Slot::kEmpty || !Replace(slot.key, Slot::kEmpty, Slot::kFilling))
      continue;
    slot.info = info;
    std::atomic_ref(slot.key).store(key, std::memory_order_release);
    return &slot;
  }
  return nullptr;
}

std::span<Slot> Bucket(std::uint64_t address, std::size_t level) {
  const std::uint64_t hash = address * 0x9e3779b97f4a7c15 >> 32;
  const std::size_t bucket = hash * (SlotsInLevel(level) / kBucketSlots) >> 32;
  return {&table.blocks[SlotsBelowLevel(level) + bucket * kBucketSlots], kBucketSlots};
}

Slot* FindBlock(const void* block) {
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  if (address <= Slot::kFilling) return nullptr;
  const std::uint64_t used = Load(table.header.block_slots);
  for (std::size_t level = 0; SlotsBelowLevel(level) < used; ++level) {
    for (Slot& slot : Bucket(address, level)) {
      if (Load(slot.key) == address) return &slot;
    }
  }
  return nullptr;
}

// A counter that wrapped round would hide the frees of all its blocks.
bool RaiseFilter(const void* block) {
  std::atomic<std::uint8_t>& counter = block_filter[FilterIndex(block)];
  for (std::uint8_t seen = counter; seen != UINT8_MAX;) {
    if (counter.compare_exchange_weak(seen, seen + 1)) return true;
  }
  return false;
}

// Takes `range` out of one slot's mapping. Nothing if they do not overlap.
std::optional<AllocationInfo> Trim(Slot& slot, PageRange range) {
  for (;;) {
    const std::uint64_t key = Load(slot.key);
    const PageRange held = PageRange::Unpack(key);
    if (key <= Slot::kFilling || !held.Overlaps(range)) return std::nullopt;
    const AllocationInfo info = slot.info;
    const bool keeps_head = held.first < range.first;
    const bool keeps_tail = range.end < held.end;
    const PageRange head{held.first, range.first};
    const PageRange tail{range.end, held.end};
    const std::uint64_t rest = keeps_head ? head.Pack() : keeps_tail ? tail.Pack() : Slot::kEmpty;
    if (!Replace(slot.key, key, rest)) continue;
    if (rest == Slot::kEmpty) --live_mappings;
    if (keeps_head && keeps_tail) AddMapping(tail, info);
    return info;
  }
}

}  // namespace

void AddBlock(const void* block, const AllocationInfo& info) {
  RemoveBlock(block);  // If it is there, it was freed by a route that we do not see.
  if (!RaiseFilter(block)) return CountDropped();
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  for (std::size_t level = 0; level < kLevels; ++level) {
    if (Fill(Bucket(address, level), address, info) == nullptr) continue;
    RaiseTo(table.header.block_slots, SlotsBelowLevel(level + 1));
    ++live_blocks;
    return;
  }
  --block_filter[FilterIndex(block)];
  CountDropped();
}

std::optional<AllocationInfo> RemoveBlock(const void* block) {
  Slot* slot = FindBlock(block);
  if (slot == nullptr) return std::nullopt;
  const AllocationInfo info = slot->info;
  if (!Replace(slot->key, reinterpret_cast<std::uintptr_t>(block), Slot::kEmpty))
    return std::nullopt;
  --block_filter[FilterIndex(block)];
  --live_blocks;
  return info;
}

std::optional<std::uint64_t> IdOfBlock(const void* block) {
  const Slot* slot = FindBlock(block);
  return slot != nullptr ? std::optional(slot->info.id) : std::nullopt;
}

std::uint32_t LiveBlockCount() { return live_blocks; }

void AddMapping(PageRange range, const AllocationInfo& info) {
  const Slot* slot = range.packable() ? Fill(table.mappings, range.Pack(), info) : nullptr;
  if (slot == nullptr) return CountDropped();
  RaiseTo(table.header.mapping_slots, slot - table.mappings + 1);
  ++live_mappings;
}

std::optional<AllocationInfo> RemovePages(PageRange range) {
  std::optional<AllocationInfo> found;
  if (range.end <= range.first) return found;
  for (Slot& slot : std::span(table.mappings, Load(table.header.mapping_slots))) {
    if (const auto info = Trim(slot, range)) found = info;
  }
  return found;
}

std::uint32_t LiveMappingCount() { return live_mappings; }

}  // namespace pilotlight::heap
