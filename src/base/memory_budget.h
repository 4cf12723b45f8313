#pragma once

#include <condition_variable>
#include <cstddef>
#include <list>
#include <mutex>
#include <stop_token>

#include "base/result.h"

namespace pilotlight {

class MemoryAccount;

// The memory that all requests of a process share. Each of `max_requests` may hold an equal part of
// a quarter. One at a time may grow into the rest, and the next that needs to waits for it to end.
// So small requests never wait for a large one, and no two wait for each other.
class MemoryBudget {
 public:
  MemoryBudget(std::size_t bytes, std::size_t max_requests)
      : small_bytes_(bytes / 4 / max_requests), large_bytes_(bytes - bytes / 4 + small_bytes_) {}

 private:
  friend class MemoryAccount;

  const std::size_t small_bytes_;
  const std::size_t large_bytes_;
  std::mutex mutex_;
  std::condition_variable_any queue_moved_;
  std::list<const MemoryAccount*> queue_;  // Of large requests. The first may run.
};

// For a process's queries: an eighth of the machine's memory or half of its cgroup's, up to 640
// MiB.
std::size_t DefaultQueryMemory();

// What one request holds. Use from one thread at a time.
class MemoryAccount {
 public:
  MemoryAccount(MemoryBudget& budget, std::stop_token cancel)
      : budget_(budget), cancel_(std::move(cancel)) {}
  MemoryAccount(const MemoryAccount&) = delete;
  MemoryAccount& operator=(const MemoryAccount&) = delete;
  ~MemoryAccount();

  // May wait. kTooLarge if the request alone would pass the budget.
  Result<> Charge(std::size_t bytes);
  void Release(std::size_t bytes) { held_ -= bytes; }
  // Others may be waiting for it to end, so it must not wait for them.
  bool is_large() const { return large_; }

 private:
  MemoryBudget& budget_;
  std::stop_token cancel_;
  std::size_t held_ = 0;
  bool large_ = false;
};

// The size of one growing structure, charged to an account until this is destroyed.
class MemoryReservation {
 public:
  // Without an account, any size is granted.
  explicit MemoryReservation(MemoryAccount* account) : account_(account) {}
  MemoryReservation(const MemoryReservation&) = delete;
  MemoryReservation& operator=(const MemoryReservation&) = delete;
  ~MemoryReservation();

  Result<> GrowTo(std::size_t bytes);

 private:
  MemoryAccount* account_;
  std::size_t bytes_ = 0;
};

}  // namespace pilotlight
