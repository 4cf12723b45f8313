#pragma once

#include <algorithm>
#include <string>

namespace pilotlight::net {

// Line breaks become spaces, so that a value cannot start another header.
inline std::string OneLine(std::string value) {
  std::ranges::replace_if(value, [](char letter) { return letter == '\r' || letter == '\n'; }, ' ');
  return value;
}

}  // namespace pilotlight::net
