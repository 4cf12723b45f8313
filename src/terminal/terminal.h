#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/result.h"

namespace pilotlight {

enum class Tone { kPlain, kStrong, kFaint, kBad, kGood, kCaution, kAccent };

// Text on its way to a descriptor. On a terminal it has a width and, unless NO_COLOR is set,
// colour; in a file or pipe it has neither. Whatever passes through is escaped, so a name in a
// profile cannot drive the terminal.
class Terminal {
 public:
  static constexpr std::size_t kNoWidth = 1 << 20;

  explicit Terminal(int fd);
  Terminal(int fd, std::size_t width, bool colour) : fd_(fd), width_(width), colour_(colour) {}

  std::size_t width() const { return width_; }

  Terminal& Write(std::string_view text, Tone tone = Tone::kPlain);
  Terminal& EndLine();
  // A whole line, broken between words to fit. Further lines are indented by `hang`.
  Terminal& Line(std::string_view text = "", Tone tone = Tone::kPlain, std::size_t hang = 0);

  // What has not been flushed.
  const std::string& text() const { return text_; }
  // A reader that has gone away, such as `head`, is no error.
  Result<> Flush();

 private:
  int fd_;
  std::size_t width_ = kNoWidth;
  bool colour_ = false;
  std::string text_;
  std::size_t column_ = 0;
};

// The columns that valid UTF-8 without control characters takes.
std::size_t DisplayWidth(std::string_view text);

// Fits a function's name or a path into `width` columns. It gives up parameters and template
// arguments first, then the middle.
std::string Shorten(std::string_view name, std::size_t width);
std::string CutEnd(std::string_view text, std::size_t width);

// A bar of `share` of `width` columns, to an eighth of one.
std::string Bar(double share, std::size_t width);

// To standard output.
Result<> PrintJson(const std::string& json);

}  // namespace pilotlight
