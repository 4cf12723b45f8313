#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <string_view>
#include <type_traits>

#include "base/hash.h"

namespace pilotlight {

// Remembers what a piece of the input was read as. Profiles repeat themselves, so a reader spends
// most of its time here. The keys must outlive the cache.
template <class Meaning>
class TextCache {
 public:
  const Meaning* Find(std::string_view text) const {
    const auto found = meanings_.find(text);
    return found == meanings_.end() ? nullptr : &found->second;
  }

  // `read` is called if the text is new.
  template <class Read>
  Meaning Get(std::string_view text, Read read) {
    if (const Meaning* known = Find(text)) return *known;
    const Meaning meaning = read();
    if (meanings_.size() == kMostEntries) meanings_.clear();
    meanings_.emplace(text, meaning);
    return meaning;
  }

 private:
  static constexpr std::size_t kMostEntries = 1 << 20;
  struct Hash {
    using is_avalanching = std::true_type;
    std::size_t operator()(std::string_view text) const { return Hash64(text); }
  };

  boost::unordered_flat_map<std::string_view, Meaning, Hash> meanings_;
};

}  // namespace pilotlight
