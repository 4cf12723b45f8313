#pragma once

#include <cstdint>
#include <unordered_map>

#include "base/monotonic.h"

namespace pilotlight {

// Tells rest from work by time alone, for waits whose stacks say nothing. A place is one stack in
// one process. Threads rest where one has lately waited for long, or where all have waited since
// they were started.
class RestingPlaces {
 public:
  static constexpr Duration kLongWait = 10s;

  struct Wait {
    std::uint64_t place = 0;
    Instant since;
    Instant until;         // It was seen up to here.
    Instant thread_start;  // Zero if being the thread's first wait is no evidence.
    bool ended = false;
  };

  // For each batch: observe all its waits, then ask about them, then forget.
  void Observe(const Wait& wait);
  bool IsRest(const Wait& wait);
  void Forget(Instant now);

 private:
  struct Place {
    Instant long_wait;  // When one was last seen, as for the others.
    Instant activity;
    Instant first_wait;
    Instant any_wait;
  };

  std::unordered_map<std::uint64_t, Place> places_;
};

}  // namespace pilotlight
