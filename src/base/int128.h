#pragma once

#include <string>

namespace pilotlight {

using Int128 = __int128;
using Uint128 = unsigned __int128;

// The exact decimal spelling of number / 10^scale, without trailing zeros: (334618, 3) is
// "334.618".
std::string FormatDecimal(Int128 number, int scale = 0);

}  // namespace pilotlight
