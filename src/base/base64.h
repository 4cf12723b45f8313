#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace pilotlight {

std::string EncodeBase64(std::string_view bytes);
// Takes the standard and the URL-safe alphabet, with or without padding.
std::optional<std::string> DecodeBase64(std::string_view text);

}  // namespace pilotlight
