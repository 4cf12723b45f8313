#pragma once

#include <string>
#include <string_view>

namespace pilotlight::symbols {

// Whether it is a C++ or Rust symbol.
bool IsMangled(std::string_view symbol);

// The function's name as its author knows it: demangled, and without parameters, return type,
// Rust's hash, symbol version or clone suffix. Only for use in the sandbox.
std::string FunctionName(std::string_view symbol);

// "parse.isra.0.cold" is a part of "parse". Such suffixes come and go between builds.
std::string_view WithoutCloneSuffix(std::string_view symbol);

}  // namespace pilotlight::symbols
