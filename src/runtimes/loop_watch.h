#pragma once

#include <algorithm>

#include "profile/blocked_loop.h"
#include "runtimes/poll.h"

namespace pilotlight {

// Reports the long turns of one event loop. Samples alone cannot tell one long callback from many
// short ones, but a loop notes the time whenever it begins to run callbacks.
class LoopWatch {
 public:
  // At each poll. `began` is that time, or zero while the loop waits for events.
  void Observe(Instant began, Instant now, int tid, Poll& poll) {
    constexpr Duration kLongTurn = 100ms;
    constexpr Duration kClockSlack = 20ms;
    if (began != began_) {
      // If it were true we would have seen it before: the process has a clock of its own.
      is_credible_ = polled_ != Instant{} && began > polled_ - kClockSlack;
      reported_ = began_ = began;
    }
    polled_ = now;
    if (!is_credible_ || now - began < kLongTurn) return;
    const Duration span = now - std::exchange(reported_, now);
    poll.Add({.type = measures::kBlockedLoop,
              .value = Value::Exact(span.count()),
              .tid = tid,
              .span = span});
  }

 private:
  Instant began_;
  Instant polled_;
  Instant reported_;
  bool is_credible_ = false;
};

}  // namespace pilotlight
