#pragma once

#include <string>

namespace pilotlight {

inline constexpr char32_t kReplacementCharacter = 0xfffd;

// What is no character, such as half of a surrogate pair, becomes U+FFFD.
void AppendUtf8(std::string& text, char32_t code);

}  // namespace pilotlight
