#include "base/text.h"

#include <algorithm>
#include <boost/nowide/utf/utf.hpp>
#include <cctype>
#include <cmath>

#include "base/utf8.h"

namespace pilotlight {
namespace {

namespace utf = boost::nowide::utf;

struct Character {
  char32_t code = 0;
  std::size_t length = 0;  // Zero if the bytes are not valid UTF-8.
};

Character FirstCharacter(std::string_view text) {
  const char* next = text.data();
  const char32_t code = utf::utf_traits<char>::decode(next, text.data() + text.size());
  if (!utf::is_valid_codepoint(code)) return {};
  return {code, static_cast<std::size_t>(next - text.data())};
}

// C0 and C1 controls move the cursor; bidirectional controls reorder the rest of the line.
bool IsControl(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x202a && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::vector<std::string_view> SplitText(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    if (const auto piece = TakeUntil(text, separator); !piece.empty()) pieces.push_back(piece);
  }
  return pieces;
}

std::string JoinText(std::span<const std::string> pieces, std::string_view separator) {
  std::string text;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data()) text += separator;
    text += piece;
  }
  return text;
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n\f\v";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string ToHex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (const unsigned char byte : bytes) hex.append({kDigits[byte >> 4], kDigits[byte & 15]});
  return hex;
}

bool IsValidUtf8(std::string_view text) {
  // Nearly all text is ASCII, and every name of every pushed profile comes through here.
  unsigned char bits = 0;
  for (const char byte : text) bits |= static_cast<unsigned char>(byte);
  if (bits < 0x80) return true;
  while (!text.empty()) {
    const std::size_t length = FirstCharacter(text).length;
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

void AppendUtf8(std::string& text, char32_t code) {
  utf::utf_traits<char>::encode(utf::is_valid_codepoint(code) ? code : kReplacementCharacter,
                                std::back_inserter(text));
}

std::string RepairUtf8(std::string_view text) {
  std::string repaired;
  while (!text.empty()) {
    const std::size_t length = FirstCharacter(text).length;
    repaired += length == 0 ? "\uFFFD" : text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return repaired;
}

std::string Printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const Character character = FirstCharacter(text);
    const std::string_view bytes = text.substr(0, std::max<std::size_t>(character.length, 1));
    if (character.length == 0 || IsControl(character.code)) {
      for (const unsigned char byte : bytes) shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += bytes;
    }
    text.remove_prefix(bytes.size());
  }
  return shown;
}

Result<std::uint64_t> ParseBytes(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto number = ParseNumber<double>(text.substr(0, digits));
  std::string unit(Trim(text.substr(digits)));
  std::ranges::transform(unit, unit.begin(), [](unsigned char c) { return std::tolower(c); });
  const std::size_t prefix = unit.empty() ? unit.npos : std::string_view("kmgt").find(unit[0]);
  const std::string suffix = prefix == unit.npos ? unit : unit.substr(1);
  const double bytes = std::ldexp(number.value_or(0), 10 * static_cast<int>(prefix + 1));
  if (!number || !(suffix.empty() || suffix == "b" || suffix == "ib") || bytes >= 0x1p63) {
    return Fail(ErrorCode::kUsage, "'{}' is not a size; write it like 512KiB, 64MB or 10G", text);
  }
  return static_cast<std::uint64_t>(bytes);
}

std::string FormatBytes(double bytes) {
  if (std::abs(bytes) < 1024) return fmt::format("{:.0f} B", bytes);
  std::string_view prefixes = "KMGTPE";
  for (bytes /= 1024; std::abs(bytes) >= 1024 && prefixes.size() > 1; bytes /= 1024) {
    prefixes.remove_prefix(1);
  }
  const int decimals = std::abs(bytes) < 10 ? 2 : std::abs(bytes) < 100 ? 1 : 0;
  return fmt::format("{:.{}f} {}iB", bytes, decimals, prefixes.front());
}

std::string FormatCount(std::uint64_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", FormatCount(count / 1000), count % 1000);
}

Result<double> ParseShare(std::string_view text) {
  const bool percent = text.ends_with('%');
  const auto number = ParseNumber<double>(text.substr(0, text.size() - (percent ? 1 : 0)));
  // A bare "5" might mean 5% or 500%.
  if (!number || !std::isfinite(*number) || *number < 0 || (!percent && *number >= 1)) {
    return Fail(ErrorCode::kUsage, "'{}' is not a share; write it like 1% or 0.01", text);
  }
  return percent ? *number / 100 : *number;
}

}  // namespace pilotlight
