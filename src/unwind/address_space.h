#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "unwind/address.h"

namespace pilotlight {

// The executable mappings of a process at one moment. Apply its mmap records in time order, and
// copy it at a fork. `File` is the user's handle on a binary; the default one means anonymous code.
//
// The kernel reports no unmapping, so a mapping stays until another takes its place.
template <class File>
class AddressSpace {
 public:
  struct Mapping {
    RuntimeAddress start, end;  // Half-open.
    FileOffset offset;
    File file{};
    // When it took the place of other code, by the user's clock. Zero if it took none's.
    std::int64_t displaced_at = 0;

    FileOffset ToFileOffset(RuntimeAddress pc) const {
      return {offset.value + (pc.value - start.value)};
    }
    bool SameCodeAs(const Mapping& other) const {
      return file == other.file && (file == File{} || ToFileOffset({}) == other.ToFileOffset({}));
    }
  };

  // True if other code was there before, so that what was known of these addresses is now wrong.
  bool Map(Mapping added, std::int64_t time) {
    if (added.end <= added.start) return false;
    // Those that overlap or touch. The same code merges; other code is trimmed.
    const auto first = std::ranges::lower_bound(mappings_, added.start, {}, &Mapping::end);
    const auto last = std::ranges::upper_bound(mappings_, added.end, {}, &Mapping::start);
    const Mapping asked = added;
    std::vector<Mapping> before;
    std::vector<Mapping> after;
    bool displaced = false;
    for (const Mapping& old : std::span(first, last)) {
      if (old.SameCodeAs(asked)) {
        if (old.start < added.start)
          added = {old.start, added.end, old.offset, old.file, added.displaced_at};
        added.end = std::max(added.end, old.end);
        added.displaced_at = std::max(added.displaced_at, old.displaced_at);
        continue;
      }
      displaced |= old.start < asked.end && asked.start < old.end;
      if (old.start < asked.start) {
        before.push_back({old.start, asked.start, old.offset, old.file, old.displaced_at});
      }
      if (asked.end < old.end) {
        after.push_back(
            {asked.end, old.end, old.ToFileOffset(asked.end), old.file, old.displaced_at});
      }
    }
    if (displaced) added.displaced_at = time;
    before.push_back(std::move(added));
    before.insert(before.end(), after.begin(), after.end());
    mappings_.insert(mappings_.erase(first, last), before.begin(), before.end());
    return displaced;
  }

  const Mapping* Find(RuntimeAddress pc) const {
    const auto found = std::ranges::upper_bound(mappings_, pc, {}, &Mapping::end);
    return found != mappings_.end() && found->start <= pc ? &*found : nullptr;
  }

  std::span<const Mapping> mappings() const { return mappings_; }  // Ascending.

 private:
  std::vector<Mapping> mappings_;
};

}  // namespace pilotlight
