#include "formats/text/lines.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/utf8.h"

namespace pilotlight {
namespace {

using namespace std::string_view_literals;

struct WideEncoding {
  std::string_view mark;
  std::size_t width;
  bool big_endian;

  char32_t UnitAt(std::string_view bytes, std::size_t at) const {
    char32_t unit = 0;
    for (std::size_t i = 0; i < width; ++i) {
      unit = unit << 8 | static_cast<unsigned char>(bytes[at + (big_endian ? i : width - 1 - i)]);
    }
    return unit;
  }
};

constexpr auto kWideEncodings = std::to_array<WideEncoding>({
    {"\xff\xfe\0\0"sv, 4, false},
    {"\0\0\xfe\xff"sv, 4, true},
    {"\xff\xfe"sv, 2, false},
    {"\xfe\xff"sv, 2, true},
});

bool IsControl(char32_t c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; }

// Without a mark, wide text shows by being mostly ASCII in that encoding.
bool IsUnmarked(std::string_view bytes, const WideEncoding& encoding) {
  const std::size_t units = std::min<std::size_t>(bytes.size() / encoding.width, 256);
  std::size_t ascii = 0;
  for (std::size_t i = 0; i < units; ++i) {
    const char32_t unit = encoding.UnitAt(bytes, i * encoding.width);
    if (IsControl(unit)) return false;
    if (unit < 0x80) ++ascii;
  }
  return ascii * 2 > units;
}

std::string Narrow(std::string_view bytes, const WideEncoding& encoding) {
  const std::size_t width = encoding.width;
  std::string text;
  text.reserve(bytes.size() / width);
  for (std::size_t at = 0; at + width <= bytes.size(); at += width) {
    char32_t code = encoding.UnitAt(bytes, at);
    if ((code & ~0x3ffU) == 0xd800 && at + 2 * width <= bytes.size()) {
      if (const char32_t low = encoding.UnitAt(bytes, at + width); (low & ~0x3ffU) == 0xdc00) {
        code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
        at += width;
      }
    }
    AppendUtf8(text, code);
  }
  if (bytes.size() % width != 0) AppendUtf8(text, kReplacementCharacter);
  return text;
}

}  // namespace

std::string_view DecodeText(std::string_view bytes, std::string& storage) {
  for (const WideEncoding& encoding : kWideEncodings) {
    if (!bytes.starts_with(encoding.mark) && !IsUnmarked(bytes, encoding)) continue;
    storage = Narrow(bytes, encoding);
    bytes = storage;
    break;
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
