#pragma once

#include <algorithm>
#include <vector>

#include "profile/spread.h"

namespace pilotlight {

// A set of moments, as ranges in order that do not touch.
class Moments {
 public:
  Moments() = default;
  explicit Moments(std::vector<TimeRange> ranges) : ranges_(std::move(ranges)) {
    std::erase_if(ranges_, [](TimeRange range) { return range.empty(); });
    Unite(ranges_);
  }

  bool empty() const { return ranges_.empty(); }
  const std::vector<TimeRange>& ranges() const { return ranges_; }

  TimeRange Hull() const {
    return empty() ? TimeRange::None() : TimeRange{ranges_.front().from, ranges_.back().to};
  }

  Duration LengthWithin(TimeRange part = {}) const {
    Duration length{};
    for (auto at = std::ranges::upper_bound(ranges_, part.from, {}, &TimeRange::to);
         at != ranges_.end() && at->from < part.to; ++at) {
      length += at->Intersect(part).length();
    }
    return length;
  }

  Moments operator|(const Moments& other) const {
    std::vector<TimeRange> both = ranges_;
    both.insert(both.end(), other.ranges_.begin(), other.ranges_.end());
    return Moments(std::move(both));
  }

  // The rest of `whole`.
  Moments RestOf(TimeRange whole) const {
    std::vector<TimeRange> rest;
    for (const TimeRange range : ranges_) {
      rest.push_back(whole.Intersect({.to = range.from}));
      whole.from = std::max(whole.from, range.to);
    }
    rest.push_back(whole);
    return Moments(std::move(rest));
  }

 private:
  std::vector<TimeRange> ranges_;
};

}  // namespace pilotlight
