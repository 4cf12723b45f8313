#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "symbols/client/piece_cache.h"
#include "symbols/client/retry_schedule.h"
#include "symbols/sandbox/worker_process.h"
#include "symbols/worker.h"

namespace pilotlight::symbols {

// What all calls of one SymbolWorker share.
struct Workshop {
  explicit Workshop(const WorkerOptions& given)
      : options(given), cache(given.cache_dir, given.cache_bytes) {}

  const WorkerOptions options;
  PieceCache cache;
  MemoryPool memory;
  RetrySchedule retries;
  std::atomic<std::int64_t> cpu_nanos = 0;
};

// Gets pieces of one binary for the length of one call: from the cache, else from a worker.
class PieceSupplier {
 public:
  // Samples wait for a table, so that never waits for a download.
  enum class Purpose { kTable, kNames };

  PieceSupplier(Workshop& workshop, const BinaryFile& binary, Purpose purpose);

  Result<Piece> Get(PieceId id);

  std::uint64_t stamp() const { return stamp_; }
  const std::string& path() const { return binary_.path; }
  // False once a debug file that it was made from, or lacked, has come, gone or changed.
  bool IsCurrent(const Piece& piece) const { return finder_.AreCurrent(piece.dependencies); }

 private:
  Result<UniqueFd> Build(PieceId id);

  Workshop& workshop_;
  const BinaryFile& binary_;
  std::uint64_t stamp_;
  FileFinder finder_;
  WorkerProcess worker_;
};

}  // namespace pilotlight::symbols
