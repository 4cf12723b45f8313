#include "base/int128.h"

#include <fmt/core.h>

namespace pilotlight {

std::string FormatDecimal(Int128 number, int scale) {
  const Uint128 magnitude = number < 0 ? -static_cast<Uint128>(number) : number;
  std::string text = fmt::format("{:0{}}", magnitude, scale + 1);
  if (scale > 0) {
    text.insert(text.size() - scale, 1, '.');
    text.erase(text.find_last_not_of('0') + 1);
    if (text.back() == '.') text.pop_back();
  }
  return number < 0 ? "-" + text : text;
}

}  // namespace pilotlight
