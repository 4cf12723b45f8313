#pragma once

#include <span>
#include <string>
#include <string_view>

namespace pilotlight {

// "did you mean 'top'? ", or nothing if no choice is close.
std::string Suggestion(std::string_view typed, std::span<const std::string_view> choices);

}  // namespace pilotlight
