#include "terminal/terminal.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <cwchar>

#include "base/file.h"
#include "base/text.h"
#include "terminal/progress.h"

namespace pilotlight {
namespace {

std::string_view Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Result<> WriteOut(int fd, std::string_view text) {
  EndProgress();
  const Result<> written = WriteAll(fd, text);
  if (written || written.error().system_error == EPIPE) return {};
  return Fail(written.error().While("printing the result"));
}

bool IsContinuation(char byte) { return (byte & 0xc0) == 0x80; }

// Replaces what is inside each outermost pair of brackets with "…".
std::string Collapse(std::string_view name, char open, char close) {
  std::string collapsed;
  std::size_t depth = 0;
  std::size_t start = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    // Brackets that start a name's part are the name: Go's "pkg.(*T).F", Rust's "<T as U>::f".
    const bool starts_part = at == 0 || name[at - 1] == '.' || name[at - 1] == ':';
    if (name[at] == open && (depth > 0 || !starts_part)) {
      if (depth++ == 0) start = at;
    } else if (depth == 0) {
      collapsed += name[at];
    } else if (name[at] == close && --depth == 0) {
      collapsed += fmt::format("{}{}{}", open, at == start + 1 ? "" : "…", close);
    }
  }
  return depth == 0 ? collapsed : std::string(name);
}

// The most bytes at the start of `text`, or at its end, that fit into `width` columns.
std::size_t FittingBytes(std::string_view text, std::size_t width, bool from_end) {
  std::size_t fitting = 0;
  for (std::size_t size = 1; size <= text.size(); ++size) {
    const std::size_t border = from_end ? text.size() - size : size;
    if (border < text.size() && IsContinuation(text[border])) continue;
    const std::size_t columns =
        DisplayWidth(text.substr(from_end ? border : fitting, size - fitting));
    if (columns > width) break;
    width -= columns;
    fitting = size;
  }
  return fitting;
}

}  // namespace

Terminal::Terminal(int fd) : fd_(fd) {
  if (isatty(fd) == 0) return;
  winsize size{};
  ioctl(fd, TIOCGWINSZ, &size);
  width_ = ParseNumber<std::size_t>(Environment("COLUMNS")).value_or(size.ws_col);
  width_ = width_ == 0 ? 80 : std::clamp<std::size_t>(width_, 40, kNoWidth);
  colour_ = Environment("NO_COLOR").empty() && Environment("TERM") != "dumb";
}

Terminal& Terminal::Write(std::string_view text, Tone tone) {
  constexpr std::array kCodes{"", "1", "2", "31", "32", "33", "36"};
  const std::string shown = Printable(text);
  const bool painted = colour_ && tone != Tone::kPlain && !shown.empty();
  text_ +=
      painted ? fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<int>(tone)), shown) : shown;
  column_ += DisplayWidth(shown);
  return *this;
}

Terminal& Terminal::EndLine() {
  while (text_.ends_with(' ')) text_.pop_back();
  text_ += '\n';
  column_ = 0;
  return *this;
}

Terminal& Terminal::Line(std::string_view text, Tone tone, std::size_t hang) {
  const std::string shown = Printable(text);
  std::string_view rest = shown;
  while (column_ + DisplayWidth(rest) > width_) {
    std::size_t end =
        rest.rfind(' ', FittingBytes(rest, width_ - std::min(column_, width_), false));
    if (end == rest.npos) end = rest.find(' ');
    if (end == rest.npos) break;
    Write(rest.substr(0, end), tone).EndLine().Write(std::string(hang, ' '));
    rest.remove_prefix(end + 1);
  }
  return Write(rest, tone).EndLine();
}

Result<> Terminal::Flush() { return WriteOut(fd_, std::exchange(text_, {})); }

std::size_t DisplayWidth(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return text.size();
  // Names are UTF-8 whatever the user's locale is.
  static const auto utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const auto previous = uselocale(utf8);
  std::size_t width = 0;
  while (!text.empty()) {
    std::size_t size = 1;
    while (size < text.size() && IsContinuation(text[size])) ++size;
    wchar_t character = 0;
    std::mbstate_t state{};
    const bool decoded = std::mbrtowc(&character, text.data(), size, &state) == size;
    width += decoded && wcwidth(character) >= 0 ? wcwidth(character) : 1;
    text.remove_prefix(size);
  }
  uselocale(previous);
  return width;
}

std::string Shorten(std::string_view name, std::size_t width) {
  std::string shown = Printable(name);
  if (DisplayWidth(shown) > width)
    shown = Collapse(shown.substr(0, shown.find(" [clone ")), '(', ')');
  if (DisplayWidth(shown) > width) shown = Collapse(shown, '<', '>');
  if (DisplayWidth(shown) <= width) return shown;
  // The end of a qualified name or a path says the most.
  const std::size_t room = std::max<std::size_t>(width, 1) - 1;
  const std::size_t head = FittingBytes(shown, room / 4, /*from_end=*/false);
  const std::size_t tail = FittingBytes(shown, room - room / 4, /*from_end=*/true);
  return shown.substr(0, head) + "…" + shown.substr(shown.size() - tail);
}

std::string CutEnd(std::string_view text, std::size_t width) {
  std::string shown = Printable(text);
  if (DisplayWidth(shown) <= width) return shown;
  return shown.substr(
             0, FittingBytes(shown, std::max<std::size_t>(width, 1) - 1, /*from_end=*/false)) +
         "…";
}

std::string Bar(double share, std::size_t width) {
  constexpr std::array kEighths{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  if (!(share > 0)) return "";
  const auto eighths = std::max(std::lround(std::min(share, 1.0) * 8 * width), 1L);
  std::string bar;
  for (int full = 0; full < eighths / 8; ++full) bar += "█";
  return bar + kEighths.at(eighths % 8);
}

Result<> PrintJson(const std::string& json) { return WriteOut(STDOUT_FILENO, json + "\n"); }

}  // namespace pilotlight
