#pragma once

#include <functional>
#include <mutex>
#include <thread>

#include "store/store.h"

namespace pilotlight::store {

// Runs `task` at once and then every `period`, until the thread is stopped. After a failure, which
// is logged once, it waits longer.
std::jthread Repeat(Duration period, std::function<Result<>(const std::stop_token&)> task);

// Counts how writes ended. Safe from any thread.
class WriteCounter {
 public:
  // `written` is false for a batch that the store had already. Passes a failure on.
  Result<> Count(const Batch& batch, const Result<bool>& written);
  StoreStats Read();

 private:
  std::mutex mutex_;
  StoreStats stats_;
};

}  // namespace pilotlight::store
