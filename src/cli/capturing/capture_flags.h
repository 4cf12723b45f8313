#pragma once

#include <string>
#include <vector>

#include "capture/options.h"
#include "cli/command.h"

namespace pilotlight {

// -p, which takes lists and may be repeated.
void DeclarePids(Flags& flags, std::string help, std::vector<int>& pids);

// TARGET: -p, --cgroup or -a, and for some commands `-- CMD...`.
class TargetFlags {
 public:
  void Declare(Flags& flags);
  void DeclareCommand(Flags& flags);

  // An error if more than one target was given. With a command, the caller fills in its pid.
  Result<Target> Resolve() const;
  bool given() const { return all_ || !pids_.empty() || !cgroup_.empty() || !command_.empty(); }
  const std::vector<std::string>& command() const { return command_; }

 private:
  bool all_ = false;
  std::vector<int> pids_;
  std::string cgroup_;
  std::vector<std::string> command_;
};

// What the capturing commands share besides their target.
class CaptureFlags {
 public:
  // One that is always on collects every type by default, keeps to a budget, and outlives a store
  // that fails for a while.
  enum class Use { kOnce, kAlwaysOn };

  explicit CaptureFlags(Use use);
  void Declare(Flags& flags);
  CaptureOptions Resolve(Target target) const;

 private:
  Use use_;
  CaptureOptions options_;
  bool no_bpf_ = false;
};

}  // namespace pilotlight
