#pragma once

#include <string_view>
#include <utility>

#include "base/hash.h"
#include "profile/intern_table.h"

namespace pilotlight {

// Remembers what a piece of the input was read as. Profiles repeat themselves, so a reader spends
// most of its time here. The keys must outlive the cache.
template <class Meaning>
class TextCache {
 public:
  // `read` is called if the text is new, and must not use this cache.
  template <class Read>
  Meaning Get(std::string_view text, Read read) {
    const std::uint32_t number = table_.Intern(
        Hash64(text), [&](const Entry& known) { return known.first == text; },
        [&] { return Entry(text, read()); });
    return table_[number].second;
  }

 private:
  using Entry = std::pair<std::string_view, Meaning>;
  InternTable<Entry> table_;
};

}  // namespace pilotlight
