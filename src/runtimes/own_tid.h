#pragma once

#include <string>
#include <string_view>

#include "base/proc_fs.h"
#include "base/text.h"

namespace pilotlight {

// A thread's id in its innermost PID namespace. Zero if it has ended.
inline int OwnTid(int tid) {
  const std::string status = ReadProcFile(tid, "status");
  const std::size_t line = status.find("\nNSpid:");
  if (line == std::string::npos) return status.empty() ? 0 : tid;
  const std::string_view ids = std::string_view(status).substr(0, status.find('\n', line + 1));
  return ParseNumber<int>(ids.substr(ids.rfind('\t') + 1)).value_or(0);
}

}  // namespace pilotlight
