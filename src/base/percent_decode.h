#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace pilotlight {

// Replaces escapes such as %20. A '%' that starts none stands for itself.
inline std::string PercentDecoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const auto byte = text.size() >= 3 && text.front() == '%'
                          ? ParseNumber<unsigned>(text.substr(1, 2), 16)
                          : std::nullopt;
    decoded += byte ? static_cast<char>(*byte) : text.front();
    text.remove_prefix(byte ? 3 : 1);
  }
  return decoded;
}

}  // namespace pilotlight
