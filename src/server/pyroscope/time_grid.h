#pragma once

#include "base/result.h"
#include "base/time.h"
#include "profile/query.h"

namespace pilotlight::pyroscope {

// Points at `start`, `start + step` and so on, until the range is covered. A point at T holds what
// happened in (T - step, T]. Over long ranges the boundaries move up to the next whole minute or
// hour, so that rollups can answer.
class TimeGrid {
 public:
  // `range` must be bounded.
  static Result<TimeGrid> Over(TimeRange range, double step_seconds);

  TimeRange range() const { return range_; }  // To read.
  Split split() const { return {.step = step_, .origin = range_.from}; }
  Time PointOf(Time time) const { return start_ + (split().BlockOf(time) - range_.from); }

 private:
  Time start_;
  Duration step_{};
  TimeRange range_;
};

}  // namespace pilotlight::pyroscope
