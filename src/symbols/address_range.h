#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

namespace pilotlight::symbols {

// Half-open. Within this folder every plain address is an ELF address.
struct AddressRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;

  bool empty() const { return end <= start; }
  std::uint64_t size() const { return end - start; }
  bool Contains(std::uint64_t address) const { return start <= address && address < end; }
  bool Overlaps(AddressRange other) const { return start < other.end && other.start < end; }
};

// The item that holds `address`, or null. Items have `start` and `end`, ascend and do not overlap.
template <class Items>
auto* FindContaining(const Items& items, std::uint64_t address) {
  const auto after = std::partition_point(items.begin(), items.end(),
                                          [&](const auto& item) { return item.start <= address; });
  return after != items.begin() && address < std::prev(after)->end ? &*std::prev(after) : nullptr;
}

// Cuts items that nest into items that ascend and do not overlap. An inner item hides the outer
// one; of two with the same range, the later does.
template <class Item>
std::vector<Item> Flatten(std::vector<Item> items) {
  std::ranges::stable_sort(items, {},
                           [](const Item& item) { return std::pair(item.start, ~item.end); });
  std::vector<Item> flat;
  std::vector<const Item*> open;
  std::uint64_t reached = 0;
  const auto advance_to = [&](std::uint64_t address) {
    while (!open.empty() && reached < address) {
      Item part = *open.back();
      if (part.end <= address) open.pop_back();
      if (part.end <= reached) continue;
      part.start = reached;
      reached = part.end = std::min(part.end, address);
      flat.push_back(part);
    }
    reached = address;
  };
  for (const Item& item : items) {
    advance_to(item.start);
    open.push_back(&item);
  }
  advance_to(UINT64_MAX);
  return flat;
}

}  // namespace pilotlight::symbols
