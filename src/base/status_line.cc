#include "base/status_line.h"

#include <atomic>
#include <tuple>

#include "base/file.h"

namespace pilotlight {
namespace {

constexpr std::string_view kErase = "\r\x1b[K";
std::atomic<bool> is_shown = false;

}  // namespace

void SetStatusLine(std::string_view text) {
  if (text.empty() && !is_shown) return;
  is_shown = true;
  std::ignore = WriteAll(STDERR_FILENO, fmt::format("{}{}", kErase, text));
  is_shown = !text.empty();
}

std::string_view StatusLineEraser() { return is_shown ? kErase : ""; }

}  // namespace pilotlight
