#pragma once

#include <cstdint>
#include <mutex>
#include <set>

#include "base/log.h"
#include "base/result.h"

namespace pilotlight::store {

// The files of a store that this process has found damaged, by their parts' ids. Readers leave them
// out, and the writer repairs them or sets them aside. Safe from any thread.
class DamageList {
 public:
  static constexpr std::int64_t kManifest = 0;

  void Report(std::int64_t id, const Error& error) {
    const std::scoped_lock lock(mutex_);
    if (ids_.insert(id).second) LogWarning("{}", error.message);
  }
  bool Has(std::int64_t id) {
    const std::scoped_lock lock(mutex_);
    return ids_.contains(id);
  }
  // Whether it was on the list.
  bool Remove(std::int64_t id) {
    const std::scoped_lock lock(mutex_);
    return ids_.erase(id) != 0;
  }

 private:
  std::mutex mutex_;
  std::set<std::int64_t> ids_;
};

}  // namespace pilotlight::store
