#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/monotonic.h"

namespace pilotlight {

// Which record of a compiler's log describes each address. Names stay in the file until a sample
// needs them, so an entry costs 40 bytes.
class CodeIndex {
 public:
  // Beyond this, the oldest entries that no sample has hit are forgotten.
  static constexpr std::size_t kMaxEntries = 100'000;

  struct Entry {
    std::uint64_t start = 0;
    std::uint64_t record = 0;  // Its offset in the file. Zero where code has gone.
    Instant since;             // Before this, other code may have been here.
    std::uint32_t size = 0;
    std::uint32_t skipped = 0;  // Bytes of its code before `start`, which newer code has replaced.
    std::uint32_t detail = 0;   // The format's own.
    bool was_hit = false;

    std::uint64_t end() const { return start + size; }
  };

  // It replaces whatever it overlaps. `since` is kept only if there may have been any such code.
  void Add(Entry entry);
  // Null if no code is known there. Valid until the next Add.
  Entry* Find(std::uint64_t address);

  std::size_t size() const { return recent_.size() + settled_.size(); }

 private:
  // True if it overlapped any.
  bool MakeRoom(const Entry& entry);
  void Settle();
  void ForgetOldest();

  // In both, entries are disjoint and ascending. The recent ones hide the settled ones.
  std::map<std::uint64_t, Entry> recent_;  // By their end.
  std::vector<Entry> settled_;
  bool has_forgotten_ = false;
};

}  // namespace pilotlight
