#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace pilotlight {

// The number that is all of `text`, or nothing. For integers a base may follow.
template <class Number, class... Base>
std::optional<Number> ParseNumber(std::string_view text, Base... base) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number, base...);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

// Removes and returns what precedes the first `separator`, or all if there is none.
inline std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::size_t at = text.find(separator);
  const std::string_view head = text.substr(0, at);
  text.remove_prefix(at == std::string_view::npos ? text.size() : at + 1);
  return head;
}

// The non-empty pieces between separators.
std::vector<std::string_view> SplitText(std::string_view text, char separator);
std::string JoinText(std::span<const std::string> pieces, std::string_view separator);
std::string_view Trim(std::string_view text);
std::string_view BaseName(std::string_view path);
std::string ToHex(std::string_view bytes);

bool IsValidUtf8(std::string_view text);
// Replaces each byte that is not part of valid UTF-8 with U+FFFD.
std::string RepairUtf8(std::string_view text);
// Safe to show on a terminal: control characters and invalid bytes become escapes such as \x1b.
std::string Printable(std::string_view text);

// "64MB", "512KiB", "1.5G" or a number of bytes. As in systemd, every prefix is a power of 1,024.
Result<std::uint64_t> ParseBytes(std::string_view text);
std::string FormatBytes(double bytes);         // "1.50 MiB"
std::string FormatCount(std::uint64_t count);  // "12,345"
// "1%" or "0.01", as a share.
Result<double> ParseShare(std::string_view text);

}  // namespace pilotlight
