#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace pilotlight::symbols {

// The memory that the workers share, as two halves. A worker holds one or both. Those that wait are
// served in order, and hold nothing meanwhile.
class MemoryPool {
 public:
  static constexpr int kHalves = 2;

  void Acquire(int halves) {
    std::unique_lock lock(mutex_);
    const std::uint64_t ticket = next_ticket_++;
    changed_.wait(lock, [&] { return now_serving_ == ticket && free_ >= halves; });
    free_ -= halves;
    ++now_serving_;
    changed_.notify_all();
  }

  void Release(int halves) {
    const std::scoped_lock lock(mutex_);
    free_ += halves;
    changed_.notify_all();
  }

  bool HasWaiter() {
    const std::scoped_lock lock(mutex_);
    return now_serving_ != next_ticket_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int free_ = kHalves;
  std::uint64_t next_ticket_ = 0;
  std::uint64_t now_serving_ = 0;
};

}  // namespace pilotlight::symbols
