#pragma once

#include <string>
#include <string_view>

namespace pilotlight::symbols {

// Whether it is a C++ or Rust symbol.
bool IsMangled(std::string_view symbol);

// The function's name as its author knows it: demangled, and without parameters, return type,
// Rust's hash, symbol version or clone suffix. A hostile symbol can exhaust time or stack.
std::string FunctionName(std::string_view symbol);

}  // namespace pilotlight::symbols
