#include "formats/text/lines.h"

#include <algorithm>
#include <bit>
#include <boost/nowide/utf/convert.hpp>
#include <cstring>

namespace pilotlight {
namespace {

using namespace std::string_view_literals;

bool IsControl(char32_t c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; }

// `bytes` start with a byte order mark.
template <class Unit>
std::string ToUtf8(std::string_view bytes) {
  std::basic_string<Unit> units(bytes.size() / sizeof(Unit), 0);
  std::memcpy(units.data(), bytes.data(), units.size() * sizeof(Unit));
  if (units.front() != 0xfeff) std::ranges::transform(units, units.begin(), std::byteswap<Unit>);
  if (bytes.size() % sizeof(Unit) != 0) units += Unit{0xfffd};
  return boost::nowide::utf::convert_string<char>(units.data(), units.data() + units.size());
}

}  // namespace

std::string_view DecodeText(std::string_view bytes, std::string& storage) {
  if (bytes.starts_with("\xff\xfe\0\0"sv) || bytes.starts_with("\0\0\xfe\xff"sv)) {
    bytes = storage = ToUtf8<char32_t>(bytes);
  } else if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    bytes = storage = ToUtf8<char16_t>(bytes);
  }
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  while (bytes.starts_with(kMark)) bytes.remove_prefix(kMark.size());
  if (bytes.ends_with('\x1a')) bytes.remove_suffix(1);  // DOS's end of file.
  if (!bytes.contains('\n') && bytes.contains('\r')) {
    storage = std::string(bytes);
    std::ranges::replace(storage, '\r', '\n');
    return storage;
  }
  return bytes;
}

bool LooksBinary(std::string_view bytes) {
  const std::string_view start = bytes.substr(0, 1024);
  const auto controls = std::ranges::count_if(start, [](unsigned char c) { return IsControl(c); });
  return controls > 1 && controls * 50 > std::ssize(start);
}

bool IsDigits(std::string_view text) { return !text.empty() && std::ranges::all_of(text, IsDigit); }

bool IsHexDigits(std::string_view text) {
  return !text.empty() &&
         std::ranges::all_of(text, [](char c) { return IsDigit(c) || (c >= 'a' && c <= 'f'); });
}

std::string_view TakeWord(std::string_view& text) {
  text = TrimStart(text);
  std::size_t size = 0;
  while (size < text.size() && !IsBlank(text[size])) ++size;
  const std::string_view word = text.substr(0, size);
  text = TrimStart(text.substr(size));
  return word;
}

std::string_view TakeLastWord(std::string_view& text) {
  text = TrimEnd(text);
  std::size_t start = text.size();
  while (start > 0 && !IsBlank(text[start - 1])) --start;
  const std::string_view word = text.substr(start);
  text = TrimEnd(text.substr(0, start));
  return word;
}

std::string_view WithoutOffset(std::string_view symbol) {
  const std::size_t plus = symbol.rfind('+');
  if (plus == std::string_view::npos || plus == 0) return symbol;
  const std::string_view offset = symbol.substr(plus + 1);
  const bool is_offset =
      offset.starts_with("0x") ? IsHexDigits(offset.substr(2)) : IsDigits(offset);
  return is_offset ? symbol.substr(0, plus) : symbol;
}

std::unexpected<Error> LineReader::Truncated() const {
  return Fail(
      ErrorCode::kBadData,
      "it is truncated in line {}; copy it again, or remove its last record to read the rest",
      number_);
}

}  // namespace pilotlight
