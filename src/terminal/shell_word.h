#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

namespace pilotlight {

// `text` as one word of a command that the user may paste into a shell.
inline std::string ShellWord(std::string_view text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+.,/:@=").contains(static_cast<char>(c));
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? R"('\'')" : std::string(1, c);
  return word + "'";
}

}  // namespace pilotlight
