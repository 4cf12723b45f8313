#include "capture/model/background_thread.h"

#include <sys/eventfd.h>

namespace pilotlight {

BackgroundThread::BackgroundThread()
    : done_signal_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      thread_([this](const std::stop_token& stop) { Work(stop); }) {}

void BackgroundThread::Run(std::function<void()> work, std::function<void()> then) {
  ++unfinished_;
  const std::lock_guard lock(mutex_);
  waiting_.push_back({std::move(work), std::move(then)});
  changed_.notify_all();
}

bool BackgroundThread::Collect(Duration timeout) {
  if (unfinished_ == 0) return false;
  std::unique_lock lock(mutex_);
  if (timeout > Duration::zero()) {
    changed_.wait_for(lock, timeout, [this] { return !done_.empty(); });
  }
  if (done_.empty()) return false;
  eventfd_t signals = 0;
  eventfd_read(done_signal_.get(), &signals);
  const std::deque<Job> done = std::exchange(done_, {});
  lock.unlock();
  unfinished_ -= done.size();
  for (const Job& job : done) job.then();
  return true;
}

void BackgroundThread::Work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !waiting_.empty(); }) &&
         !stop.stop_requested()) {
    Job job = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    std::exchange(job.work, nullptr)();
    lock.lock();
    done_.push_back(std::move(job));
    eventfd_write(done_signal_.get(), 1);
    changed_.notify_all();
  }
}

}  // namespace pilotlight
