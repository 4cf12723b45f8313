#pragma once

// Limits on the time and memory that runtimes take, however many processes have one.

#include <algorithm>
#include <memory>
#include <vector>

#include "base/monotonic.h"

namespace pilotlight {

// A token bucket for the time that symbolizing one process's samples takes. Real programs need a
// hundredth of it. Without it, one process whose samples each took seconds would starve the others.
class TimeBudget {
 public:
  static constexpr Duration kPerSample = 5ms;
  static constexpr Duration kMaxSaved = 5s;
  static constexpr Duration kLargestCharge = 1s;  // Past that, we may have been stopped meanwhile.

  void AddSample() { left_ = std::min(left_ + kPerSample, kMaxSaved); }
  void Charge(Duration taken) { left_ -= std::min(taken, kLargestCharge); }
  bool is_spent() const { return left_ <= Duration::zero(); }

 private:
  Duration left_ = kMaxSaved;
};

// Each module bounds what it keeps of one process. This bounds the sum over all processes.
class CacheBudget {
 public:
  class Holder {
   public:
    virtual ~Holder() = default;
    virtual std::size_t CacheBytes() const = 0;
    virtual void DropCaches() = 0;

    Instant last_sampled;
  };

  explicit CacheBudget(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  void Add(std::weak_ptr<Holder> holder) { holders_.push_back(std::move(holder)); }

  // Once a second, drops the caches of those that were sampled longest ago, until the rest fit.
  void Enforce(Instant now);

 private:
  std::size_t max_bytes_;
  std::vector<std::weak_ptr<Holder>> holders_;
  Instant due_;
};

}  // namespace pilotlight
