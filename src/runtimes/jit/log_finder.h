#pragma once

#include <sys/types.h>

#include <cstdint>

#include "base/time.h"
#include "base/unique_fd.h"
#include "symbols/code_file.h"

namespace pilotlight {

// Opens the files in which a process lists its generated code. Anyone may put files in /tmp, so one
// counts only if it is a regular file with a single name, which the process's user owns and which
// has been written since the process started.
class LogFinder {
 public:
  explicit LogFinder(int pid);

  // Reads the process's user and root as they are now. Once it has gone, the last ones serve.
  void Refresh();

  UniqueFd OpenPerfMap() const;
  // A compiler announces this file by mapping it as code.
  UniqueFd OpenJitDump(const Space& space) const;

 private:
  UniqueFd IfTrusted(int path_fd) const;

  int pid_;
  std::uint64_t start_ticks_;  // Tells it from a later process with its id.
  std::uint64_t own_pid_ = 0;  // As it sees itself.
  uid_t user_ = 0;
  UniqueFd root_;  // Unset if the process was never seen alive.
};

}  // namespace pilotlight
