#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace pilotlight {

// With or without padding.
std::optional<std::string> DecodeBase64(std::string_view text);

}  // namespace pilotlight
