#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/unique_fd.h"

namespace pilotlight {

// Runs either of two shell commands on demand. They are children of one shell, which is what a
// capture watches, so that binaries are read and BPF is loaded only once.
class CommandRunner {
 public:
  static Result<CommandRunner> Create(std::array<std::string, 2> commands);

  // The shell. Call Started once it has been forked.
  std::vector<std::string> ShellCommand() const;
  void Started();

  Result<> Begin(std::size_t side);
  // Readable once the command has ended.
  int ended() const { return statuses_.get(); }
  // An error, with the end of its standard error, if the command failed.
  Result<> End(std::size_t side);
  // Lets the shell exit.
  void Close() { orders_.Reset(); }

 private:
  std::array<std::string, 2> commands_;
  UniqueFd orders_;
  UniqueFd statuses_;
  UniqueFd errors_;
  std::array<UniqueFd, 3> inherited_;  // The shell's ends of those three.
};

}  // namespace pilotlight
