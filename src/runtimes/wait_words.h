#pragma once

// Words in a function's name that speak against its wait being rest.

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

namespace pilotlight {

// In lower case and without underscores, so that one word fits each language's style.
inline bool HasAnyWord(std::string_view name, std::initializer_list<std::string_view> words) {
  std::string plain;
  for (const unsigned char letter : name) {
    if (letter != '_') plain += static_cast<char>(std::tolower(letter));
  }
  return std::ranges::any_of(words, [&](std::string_view word) { return plain.contains(word); });
}

// Taking something from a pool.
inline bool NamesBorrowing(std::string_view name) {
  return HasAnyWord(name, {"borrow", "getconn", "checkout", "acquire", "poolentry"});
}

// Serving a request, or using a connection.
inline bool NamesServing(std::string_view name) {
  return HasAnyWord(name, {"request", "conn", "client"});
}

}  // namespace pilotlight
