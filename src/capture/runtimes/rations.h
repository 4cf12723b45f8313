#pragma once

// What keeps runtimes cheap however many processes have one, and whatever is in their memory.

#include <algorithm>
#include <memory>
#include <vector>

#include "capture/events.h"

namespace pilotlight {

// The time that one process's samples may take to name. Real programs need a hundredth of it. One
// that made each sample take seconds would otherwise cost all the others theirs.
class TimeAllowance {
 public:
  static constexpr Duration kPerSample = 5ms;
  static constexpr Duration kMostSaved = 5s;
  static constexpr Duration kLargestCharge = 1s;  // Past that, we may have been stopped meanwhile.

  void EarnSample() { left_ = std::min(left_ + kPerSample, kMostSaved); }
  void Charge(Duration taken) { left_ -= std::min(taken, kLargestCharge); }
  bool is_spent() const { return left_ <= Duration::zero(); }

 private:
  Duration left_ = kMostSaved;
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

  explicit CacheBudget(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  void Add(std::weak_ptr<Holder> holder) { holders_.push_back(std::move(holder)); }

  // Once a second, drops the caches of those that were sampled longest ago, until the rest fit.
  void Enforce(Instant now);

 private:
  std::size_t most_bytes_;
  std::vector<std::weak_ptr<Holder>> holders_;
  Instant due_;
};

}  // namespace pilotlight
