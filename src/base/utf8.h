#pragma once

#include <string>

namespace pilotlight {

inline constexpr char32_t kReplacementCharacter = 0xfffd;

// What is no character, such as half of a surrogate pair, becomes U+FFFD.
inline void AppendUtf8(std::string& text, char32_t code) {
  if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) code = kReplacementCharacter;
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  const int trailing = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(0xff80 >> trailing | code >> 6 * trailing);
  for (int left = trailing; left-- > 0;) {
    text += static_cast<char>(0x80 | (code >> 6 * left & 0x3f));
  }
}

}  // namespace pilotlight
