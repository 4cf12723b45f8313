#include "base/log.h"

#include <cstdlib>
#include <tuple>

#include "base/file.h"
#include "base/status_line.h"
#include "base/text.h"

namespace pilotlight {

void LogLine(std::string_view prefix, fmt::string_view format, fmt::format_args args) {
  const std::string line =
      fmt::format("{}{}{}\n", StatusLineEraser(), prefix, Printable(fmt::vformat(format, args)));
  std::ignore = WriteAll(STDERR_FILENO, line);  // There is nowhere left to report to.
}

bool DebugLogEnabled() {
  static const bool enabled = std::getenv("PILOTLIGHT_DEBUG") != nullptr;
  return enabled;
}

}  // namespace pilotlight
