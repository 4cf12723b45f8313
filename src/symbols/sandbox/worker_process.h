#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <optional>

#include "symbols/file_request.h"
#include "symbols/piece_id.h"
#include "symbols/sandbox/channel.h"
#include "symbols/sandbox/confine.h"

namespace pilotlight::symbols {

// How a worker knows what it is: its only argument, and where its end of the channel is.
inline constexpr std::string_view kWorkerArgument = "--symbol-worker";
inline constexpr int kWorkerChannelFd = 3;

// A sandboxed child that reads one binary, so no other binary's answers are at its mercy. It starts
// with the first Build, again after a failure, and ends with this object or with the calling
// thread.
class WorkerProcess {
 public:
  // `binary_fd` is borrowed. The children's CPU time is added to `cpu_nanos` as each ends.
  WorkerProcess(int binary_fd, const Limits& limits, std::atomic<std::int64_t>& cpu_nanos)
      : binary_fd_(binary_fd), limits_(limits), cpu_nanos_(cpu_nanos) {}
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess() { Stop(); }

  // A sealed memfd that holds the piece. kBadData or kTooLarge if the binary is at fault.
  Result<UniqueFd> Build(PieceId piece, const FileOpener& open);

 private:
  Result<> Start();
  Result<UniqueFd> Converse(PieceId piece, const FileOpener& open);
  int Stop();  // Returns the wait status.

  int binary_fd_;
  Limits limits_;
  std::atomic<std::int64_t>& cpu_nanos_;
  pid_t pid_ = 0;
  std::optional<Channel> channel_;
};

}  // namespace pilotlight::symbols
