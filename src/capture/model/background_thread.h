#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "base/time.h"
#include "base/unique_fd.h"

namespace pilotlight {

// A thread for slow jobs, whose results are taken in on the owner's thread, so that they need no
// locks. Jobs run in order. Destroying it waits for the running job and drops the others.
class BackgroundThread {
 public:
  BackgroundThread();

  // `work` runs on the thread; `then` runs later, in Collect.
  void Run(std::function<void()> work, std::function<void()> then);

  // Finishes the jobs whose work is done, waiting up to `timeout` for one. True if there were any.
  bool Collect(Duration timeout = {});

  // Readable when Collect has something to do.
  int descriptor() const { return done_signal_.get(); }
  // Jobs that have not been collected.
  std::size_t unfinished() const { return unfinished_; }

 private:
  struct Job {
    std::function<void()> work;
    std::function<void()> then;
  };

  void Work(const std::stop_token& stop);

  UniqueFd done_signal_;
  std::size_t unfinished_ = 0;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Job> waiting_;
  std::deque<Job> done_;
  std::jthread thread_;
};

}  // namespace pilotlight
