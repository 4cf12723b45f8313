#pragma once

#include "capture/model/events.h"

namespace pilotlight {

// When to read the kernel's buffers next. On a busy machine each read starts with cold caches,
// which costs more than its samples do. So samples are left to accumulate, unless a new process or
// new code has to be looked at before it is gone.
class DrainSchedule {
 public:
  struct DrainResult {
    bool events_applied = false;  // A process began, changed or ended.
    bool events_held = false;     // Some were too fresh to be put in order.
    bool new_code = false;        // A runtime has met some.
  };

  // A record is stamped a moment before it can be read, so the newest are held back for ordering.
  static constexpr Duration kOrderingSlack = 1ms;

  explicit DrainSchedule(Duration longest_interval) : longest_interval_(longest_interval) {}

  void OnDrain(Instant now, DrainResult result);
  // We were woken, but only for processes outside our PID namespace.
  void OnForeignEvents(Instant now);
  void DrainBy(Instant time) { next_drain_ = std::min(next_drain_, time); }

  Instant next_drain() const { return next_drain_; }
  // Until then process events are left to gather, and should not wake us.
  Instant gathering_end() const { return gathering_end_; }

 private:
  Duration longest_interval_;
  Instant next_drain_;
  Instant gathering_end_;
  Instant last_event_;
  Instant last_new_code_;
};

}  // namespace pilotlight
