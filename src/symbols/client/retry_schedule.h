#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>

#include "base/result.h"
#include "base/time.h"
#include "symbols/artifact_id.h"

namespace pilotlight::symbols {

// Exponential backoff for artifacts whose workers failed through no fault of the binary, as when
// the OOM killer keeps taking them. Safe to call from several threads.
class RetrySchedule {
 public:
  using Key = std::pair<std::uint64_t, ArtifactId>;  // With the binary's fingerprint.

  // The last failure, until the next try is due.
  Result<> Check(const Key& key);
  // Returns the delay until that try.
  Duration AddFailure(const Key& key, const Error& error);

 private:
  using Clock = std::chrono::steady_clock;
  struct Failure {
    Error error;
    Duration delay{};
    Clock::time_point due;
  };

  std::mutex mutex_;
  std::map<Key, Failure> failures_;
};

}  // namespace pilotlight::symbols
