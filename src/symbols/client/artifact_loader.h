#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "symbols/client/artifact_cache.h"
#include "symbols/client/retry_schedule.h"
#include "symbols/sandbox/worker_process.h"
#include "symbols/worker.h"

namespace pilotlight::symbols {

// What all calls of one SymbolWorker share.
struct WorkerContext {
  explicit WorkerContext(const WorkerOptions& given)
      : options(given), cache(given.cache_dir, given.cache_bytes) {}

  const WorkerOptions options;
  ArtifactCache cache;
  MemoryPool memory;
  RetrySchedule retries;
  std::atomic<std::int64_t> cpu_nanos = 0;
};

// Gets artifacts of one binary for the length of one call: from the cache, else from a worker.
class ArtifactLoader {
 public:
  // Samples wait for a table, so that never waits for a download.
  enum class Purpose { kTable, kNames };

  ArtifactLoader(WorkerContext& context, const BinaryFile& binary, Purpose purpose);

  Result<Artifact> Get(ArtifactId id);

  std::uint64_t fingerprint() const { return fingerprint_; }
  const std::string& path() const { return binary_.path; }
  // False once a debug file that it was made from, or lacked, has come, gone or changed.
  bool IsCurrent(const Artifact& artifact) const {
    return finder_.AreCurrent(artifact.dependencies);
  }

 private:
  Result<UniqueFd> Build(ArtifactId id);

  WorkerContext& context_;
  const BinaryFile& binary_;
  std::uint64_t fingerprint_;
  FileFinder finder_;
  WorkerProcess worker_;
};

}  // namespace pilotlight::symbols
