#pragma once

#include <string>
#include <string_view>

#include "base/unique_fd.h"

namespace pilotlight {

// The files that a task sees, wherever its root is. Only regular files are ever opened.
class TaskFiles {
 public:
  explicit TaskFiles(int task);

  // A path of the task's command line, from its root and without "." or "..". Empty if it is not a
  // file. The task may have changed its directory since it started, and then $PWD is the best
  // trace of the first.
  std::string Find(std::string_view path) const;
  UniqueFd Open(std::string_view path) const;

  std::string CurrentDirectory() const;
  int task() const { return task_; }

 private:
  UniqueFd OpenAbsolute(const std::string& path) const;

  int task_;
  UniqueFd root_;
};

}  // namespace pilotlight
