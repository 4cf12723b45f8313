#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <string_view>
#include <type_traits>

#include "base/hash.h"

namespace pilotlight {

// Remembers what a piece of the input was read as. Profiles repeat themselves, so a reader spends
// most of its time here. A text is known by its 128-bit hash alone: comparing it with its first
// occurrence, somewhere in a large file, was half of the time for reading `perf script`.
template <class Parsed>
class TextCache {
 public:
  const Parsed* Find(std::string_view text) const { return Find(Hash128::Of(text)); }

  // `read` is called if the text is new.
  template <class Read>
  Parsed Get(std::string_view text, Read read) {
    const Hash128 key = Hash128::Of(text);
    if (const Parsed* known = Find(key)) return *known;
    const Parsed parsed = read();
    if (entries_.size() == kMaxEntries) entries_.clear();
    entries_.emplace(key, parsed);
    return parsed;
  }

 private:
  static constexpr std::size_t kMaxEntries = 1 << 20;
  struct Hash {
    using is_avalanching = std::true_type;
    std::size_t operator()(Hash128 key) const { return key.low; }
  };

  const Parsed* Find(Hash128 key) const {
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : &found->second;
  }

  boost::unordered_flat_map<Hash128, Parsed, Hash> entries_;
};

}  // namespace pilotlight
