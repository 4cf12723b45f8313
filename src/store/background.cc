#include "store/background.h"

#include <algorithm>
#include <condition_variable>

#include "base/log.h"

namespace pilotlight::store {

std::jthread Repeat(Duration period, std::function<Result<>(const std::stop_token&)> task) {
  return std::jthread([period, task = std::move(task)](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopped;
    for (Duration pause = period; !stop.stop_requested();) {
      const Result<> result = task(stop);
      if (!result && pause == period && !stop.stop_requested()) {
        LogWarning("rollups and expiry are put off: {}", result.error().message);
      }
      pause = result ? period : std::min(pause * 2, period + 1min);
      stopped.wait_for(lock, stop, pause, [] { return false; });
    }
  });
}

Result<> WriteCounter::Count(const Batch& batch, const Result<bool>& written) {
  const std::scoped_lock lock(mutex_);
  if (!written) {
    ++stats_.refused_batches;
    return Fail(written.error());
  }
  ++(*written ? stats_.batches_written : stats_.duplicate_batches);
  if (*written) stats_.samples_written += batch.samples.size();
  return {};
}

StoreStats WriteCounter::Read() {
  const std::scoped_lock lock(mutex_);
  return stats_;
}

}  // namespace pilotlight::store
