#pragma once

#include "capture/events.h"

namespace pilotlight {

// When to fetch samples next. On a busy machine each drain starts with cold caches, which costs
// more than its samples do, so they are left to gather unless something is new and may not last.
class DrainSchedule {
 public:
  struct Findings {
    bool events_applied = false;  // A process began, changed or ended.
    bool events_held = false;     // Some were too fresh to be put in order.
    bool new_code = false;        // A runtime has met some.
  };

  // A record is stamped a moment before it can be read, so the newest are held back for ordering.
  static constexpr Duration kOrderingSlack = 1ms;

  explicit DrainSchedule(Duration longest_interval) : longest_interval_(longest_interval) {}

  void NoteDrain(Instant now, Findings findings);
  // We were woken, but only for processes outside our PID namespace.
  void NoteForeignEvents(Instant now);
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
