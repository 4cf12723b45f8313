#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "base/time.h"

namespace pilotlight {

// Keeps what was last used, within a budget of bytes, and frees what has gone unused for a while,
// since a server should not hold memory for a page that was closed. Safe to call from several
// threads.
template <class T>
class LruCache {
 public:
  LruCache(std::size_t budget_bytes, Duration lifetime)
      : budget_bytes_(budget_bytes),
        lifetime_(lifetime),
        sweeper_([this](const std::stop_token& stop) { Sweep(stop); }) {}

  // Null if there is none.
  std::shared_ptr<T> Find(std::string_view key) {
    const std::lock_guard lock(mutex_);
    return Touch(key) ? items_.front().value : nullptr;
  }

  // Gives what is kept under the key: `value`, unless there was one already. Either way it now
  // counts as at least `bytes`.
  std::shared_ptr<T> Keep(std::string_view key, std::shared_ptr<T> value, std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    if (!Touch(key)) items_.push_front({std::string(key), std::move(value), 0, Clock::now()});
    items_.front().bytes = std::max(items_.front().bytes, bytes);
    value = items_.front().value;
    if (bytes > budget_bytes_) items_.pop_front();
    std::size_t held = 0;
    for (const Item& item : items_) held += item.bytes;
    for (; held > budget_bytes_ || items_.size() > kMaxItems; items_.pop_back()) {
      held -= items_.back().bytes;
    }
    return value;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::size_t kMaxItems = 64;

  struct Item {
    std::string key;
    std::shared_ptr<T> value;
    std::size_t bytes = 0;
    Clock::time_point used;
  };

  bool Touch(std::string_view key) {
    const auto item = std::ranges::find(items_, key, &Item::key);
    if (item == items_.end()) return false;
    item->used = Clock::now();
    items_.splice(items_.begin(), items_, item);
    return true;
  }

  void Sweep(const std::stop_token& stop) {
    std::condition_variable_any never;
    for (std::unique_lock lock(mutex_); !stop.stop_requested();) {
      never.wait_for(lock, stop, lifetime_ / 2, [] { return false; });
      items_.remove_if([this](const Item& item) { return Clock::now() - item.used > lifetime_; });
    }
  }

  std::size_t budget_bytes_;
  Duration lifetime_;
  std::mutex mutex_;
  std::list<Item> items_;  // The last used first.
  std::jthread sweeper_;
};

}  // namespace pilotlight
