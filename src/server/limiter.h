#pragma once

#include <condition_variable>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>

#include "base/result.h"

namespace pilotlight {

// Lets a few requests work at once, which bounds their memory. The rest wait in order of arrival.
class ConcurrencyLimiter {
  struct Release {
    void operator()(ConcurrencyLimiter* limiter) const;
  };

 public:
  using Permit = std::unique_ptr<ConcurrencyLimiter, Release>;

  explicit ConcurrencyLimiter(std::size_t permits) : free_(permits) {}

  // Fails only if it is cancelled while it has to wait.
  Result<Permit> Acquire(const std::stop_token& cancel);

 private:
  struct Waiter {
    std::condition_variable_any called;
    bool admitted = false;
  };

  std::mutex mutex_;
  std::size_t free_;
  std::list<Waiter*> queue_;
};

}  // namespace pilotlight
