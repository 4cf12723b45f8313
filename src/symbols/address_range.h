#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>

namespace pilotlight::symbols {

// Half-open. Within this folder every plain address is an ELF address.
struct AddressRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;

  bool empty() const { return end <= start; }
  std::uint64_t size() const { return end - start; }
  bool Contains(std::uint64_t address) const { return start <= address && address < end; }
};

// The item that holds `address`, or null. Items have `start` and `end`, ascend and do not overlap.
template <class Items>
auto* FindContaining(const Items& items, std::uint64_t address) {
  const auto after = std::partition_point(items.begin(), items.end(),
                                          [&](const auto& item) { return item.start <= address; });
  return after != items.begin() && address < std::prev(after)->end ? &*std::prev(after) : nullptr;
}

}  // namespace pilotlight::symbols
