#pragma once

#include <algorithm>
#include <cctype>
#include <string_view>

#include "base/text.h"

namespace pilotlight {

// Whether `word` is among the words between spaces in `list`.
inline bool Lists(std::string_view list, std::string_view word) {
  while (!list.empty()) {
    if (TakeUntil(list, ' ') == word) return true;
  }
  return false;
}

// Whether it could name a program, and so is no address, query or program text.
inline bool IsPlainName(std::string_view name) {
  constexpr std::size_t kMaxBytes = 255;
  return !name.empty() && name.size() <= kMaxBytes && !name.ends_with('.') &&
         std::ranges::all_of(name, [](unsigned char letter) {
           return letter >= 0x80 || std::isalnum(letter) != 0 ||
                  std::string_view("._-+$").contains(letter);
         });
}

}  // namespace pilotlight
