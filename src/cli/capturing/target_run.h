#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "base/unique_fd.h"
#include "capture/options.h"

namespace pilotlight {

// Watches a target from start to end: until its command or processes exit, a time limit passes, or
// we are told to stop by SIGINT, SIGTERM or SIGHUP.
class TargetRun {
 public:
  // Does the caller's work until a descriptor is readable or the limit has passed, as Capture::Run.
  using Work =
      std::function<Result<std::optional<int>>(std::span<const int>, std::optional<Duration>)>;

  // A command is forked but held before its exec, and its pid is put into `target`. Call this
  // before any thread starts, since it holds back the signals. `environment` has NAME=VALUE
  // settings for the command alone.
  static Result<TargetRun> Prepare(Target& target, const std::vector<std::string>& command = {},
                                   std::vector<std::string> environment = {});

  // Lets the command exec. If this is never called, it exits without having run.
  Result<> Release();

  Result<> Watch(const Work& work, std::optional<Duration> limit);

  // The command's exit status, or zero without one. A command that has outlived the time limit is
  // sent SIGTERM, which counts as success.
  int Conclude();

  // Work for a caller that has none.
  static Result<std::optional<int>> JustWait(std::span<const int> descriptors,
                                             std::optional<Duration> limit);

 private:
  Result<> Fork(const std::vector<std::string>& command, std::span<std::string> environment);
  // False if the run should end now.
  bool HandleSignal();

  UniqueFd signals_;
  std::vector<UniqueFd> processes_;  // Each is readable once its process has exited.
  std::string command_name_;
  int command_pid_ = 0;
  UniqueFd command_socket_;
  int stop_signal_ = 0;
  bool timed_out_ = false;
};

}  // namespace pilotlight
