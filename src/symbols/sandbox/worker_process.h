#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <optional>

#include "symbols/artifact_id.h"
#include "symbols/file_request.h"
#include "symbols/sandbox/channel.h"
#include "symbols/sandbox/confine.h"
#include "symbols/sandbox/memory_pool.h"

namespace pilotlight::symbols {

// A sandboxed child that reads one binary, so no other binary's answers are at its mercy. It starts
// with the first Build, again after a failure, and ends with this object or with the calling
// thread.
class WorkerProcess {
 public:
  // `binary_fd` is borrowed. `limits` has the size of the whole `pool`. The children's CPU time is
  // added to `cpu_nanos` as each ends.
  WorkerProcess(int binary_fd, const Limits& limits, MemoryPool& pool,
                std::atomic<std::int64_t>& cpu_nanos)
      : binary_fd_(binary_fd), limits_(limits), pool_(pool), cpu_nanos_(cpu_nanos) {}
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess() { Stop(); }

  // A sealed memfd that holds the artifact. It is tried with half of the pool, and if that is too
  // little, with all of it. A child that someone else kills fails with EINTR.
  Result<UniqueFd> Build(ArtifactId artifact, const FileOpener& open);

 private:
  Result<> Start();
  Result<UniqueFd> Exchange(ArtifactId artifact, const FileOpener& open);
  Error ErrorOfExit(int status) const;
  int Stop();  // Returns the wait status.

  int binary_fd_;
  Limits limits_;
  MemoryPool& pool_;
  int halves_ = 1;  // Of the pool, which the child holds while it runs.
  std::atomic<std::int64_t>& cpu_nanos_;
  pid_t pid_ = 0;
  std::optional<Channel> channel_;
};

}  // namespace pilotlight::symbols
