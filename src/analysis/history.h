#pragma once

#include <cstddef>
#include <span>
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
    // The labels' values as "prod/api", or "[none]" without any. "all" if no label was asked for.
    std::string name;
    std::vector<std::string> values;  // One for each label. None for "all" and "[other]".
    std::vector<Point> points;
  };

  ProfileType type;
  TimeRange range = TimeRange::None();  // What was collected; it may cover the end steps in part.
  Duration step{};
  std::string label;           // Several are joined by commas.
  std::vector<Series> series;  // Largest first; none if there are no samples.
  std::vector<std::string> notes;
};

// The profile must have time blocks. With `labels`, which it must keep apart, each combination of
// their values is a series, and the smallest beyond `limit` are merged into "[other]". A zero limit
// keeps all.
History ComputeHistory(const Profile& profile, std::span<const std::string> labels,
                       std::size_t limit);

}  // namespace pilotlight
