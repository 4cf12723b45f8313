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
class Gate {
  struct Leave {
    void operator()(Gate* gate) const;
  };

 public:
  using Pass = std::unique_ptr<Gate, Leave>;

  explicit Gate(std::size_t places) : free_(places) {}

  // Fails only if it is cancelled while it has to wait.
  Result<Pass> Enter(const std::stop_token& cancel);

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
