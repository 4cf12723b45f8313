#pragma once

// Text as it really comes: in any Unicode encoding, with any line ends.

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace pilotlight {

// `bytes` as UTF-8 with no byte-order mark, and with line feeds. UTF-16 and UTF-32 are known by
// their mark alone. The answer is a view of `bytes` or of `storage`.
std::string_view DecodeText(std::string_view bytes, std::string& storage);

// Whether the start has the control bytes that binary formats are full of.
bool LooksBinary(std::string_view bytes);

constexpr bool IsBlank(char c) { return c == ' ' || c == '\t' || c == '\r'; }
constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsDigits(std::string_view text);     // One or more, and nothing else.
bool IsHexDigits(std::string_view text);  // Likewise.

constexpr std::string_view TrimStart(std::string_view text) {
  while (!text.empty() && IsBlank(text.front())) text.remove_prefix(1);
  return text;
}
constexpr std::string_view TrimEnd(std::string_view text) {
  while (!text.empty() && IsBlank(text.back())) text.remove_suffix(1);
  return text;
}

// Each removes a word and the blanks around it, and returns the word.
std::string_view TakeWord(std::string_view& text);
std::string_view TakeLastWord(std::string_view& text);

// "main" for "main+0x1f" or "main+31".
std::string_view WithoutOffset(std::string_view symbol);

// Walks over lines of any length.
class LineReader {
 public:
  explicit LineReader(std::string_view text) : rest_(text) {}

  // Moves to the next line; false at the end.
  bool Next() {
    if (rest_.empty()) return false;
    const std::size_t end = rest_.find('\n');
    unfinished_ = end == std::string_view::npos;
    const std::string_view whole = TrimEnd(rest_.substr(0, end));
    line_ = TrimStart(whole);
    indent_ = whole.substr(0, whole.size() - line_.size());
    rest_.remove_prefix(unfinished_ ? rest_.size() : end + 1);
    ++number_;
    return true;
  }
  // As Next, but passes over blank lines and comments.
  bool NextContent() {
    while (Next()) {
      if (!line_.empty() && !is_comment()) return true;
    }
    return false;
  }

  std::string_view line() const { return line_; }  // Without blanks at either end.
  std::string_view indent() const { return indent_; }
  std::uint64_t number() const { return number_; }  // From 1.
  bool is_comment() const { return line_.starts_with('#'); }
  // It is the last line and has no line feed, so it may have been cut short.
  bool unfinished() const { return unfinished_; }
  // The error for such a line that cannot be read.
  std::unexpected<Error> Truncated() const;

 private:
  std::string_view rest_;
  std::string_view line_;
  std::string_view indent_;
  std::uint64_t number_ = 0;
  bool unfinished_ = false;
};

}  // namespace pilotlight
