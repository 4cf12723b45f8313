#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace pilotlight {

// Numbers distinct entries densely, in the order they were first seen. The index holds only a hash
// and a number per entry, so an entry that points to its content is never stored twice.
template <class Entry>
class InternTable {
 public:
  // The number of the entry for which `equals` holds; if there is none, `make()` is added.
  template <class Equals, class Make>
  std::uint32_t Intern(std::uint64_t hash, Equals equals, Make make) {
    if (entries_.size() * 2 >= slots_.size()) Grow();
    const auto short_hash = static_cast<std::uint32_t>(hash);
    for (std::size_t at = short_hash;; ++at) {
      Slot& slot = slots_[at & (slots_.size() - 1)];
      if (slot.number == kFree) {
        slot = {short_hash, static_cast<std::uint32_t>(entries_.size())};
        entries_.push_back(make());
        return slot.number;
      }
      if (slot.hash == short_hash && equals(entries_[slot.number])) return slot.number;
    }
  }

  const Entry& operator[](std::uint32_t number) const { return entries_[number]; }
  std::size_t size() const { return entries_.size(); }
  std::size_t MemoryBytes() const {
    return entries_.capacity() * sizeof(Entry) + slots_.size() * sizeof(Slot);
  }

 private:
  static constexpr std::uint32_t kFree = UINT32_MAX;
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t number = kFree;
  };

  void Grow() {
    std::vector<Slot> larger(std::max<std::size_t>(slots_.size() * 2, 16));
    for (const Slot& slot : slots_) {
      if (slot.number == kFree) continue;
      std::size_t at = slot.hash;
      while (larger[at & (larger.size() - 1)].number != kFree) ++at;
      larger[at & (larger.size() - 1)] = slot;
    }
    slots_ = std::move(larger);
  }

  std::vector<Entry> entries_;
  std::vector<Slot> slots_;
};

}  // namespace pilotlight
