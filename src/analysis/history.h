#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "analysis/estimate.h"
#include "profile/profile.h"

namespace pilotlight {

// Totals over time. With a focus, they are one function's.
struct History {
  struct Point {
    Time time{};         // Of its step's start.
    Duration covered{};  // The part of the step that lies within `range`, and in no gap.
    bool observed = true;
    Int128 sum = 0;         // A gauge's is its average in the step.
    double low = kUnknown;  // The 95% interval, in the type's unit.
    double high = kUnknown;
    std::optional<std::uint64_t> samples;
  };
  struct Series {
    std::string name;  // The label's value, "[none]" without it, or else "all".
    std::vector<Point> points;
  };

  ProfileType type;
  TimeRange range = TimeRange::None();  // What was collected; it may cover the end steps in part.
  Duration step{};
  std::string label;
  std::vector<Series> series;  // Largest first; none if there are no samples.
  std::vector<std::string> notes;
};

// The profile must have time blocks. With a `label`, which it must keep apart, each value is a
// series, and the smallest beyond `limit` are merged into "[other]". A zero limit keeps all.
History ComputeHistory(const Profile& profile, const std::string& label, std::size_t limit);

}  // namespace pilotlight
