#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "analysis/estimate.h"
#include "analysis/selection.h"

namespace pilotlight {

struct HistoryOptions {
  Duration step{};  // Zero picks a round one that gives at most `points`.
  std::size_t points = 60;
  std::string label;      // If set, a series for each of its values.
  std::size_t limit = 0;  // The smallest series beyond this many are merged into "[other]".
};

// Totals over time. With a focus, they are one function's.
struct History {
  struct Series {
    std::string name;           // The label's value, "[none]" without it, or else "all".
    std::vector<Value> values;  // One for each step. A gauge's is its average in the step.
  };

  ProfileType type;
  TimeRange range = TimeRange::None();  // What was collected; it may cover the end steps in part.
  Time start{};                         // Of the first step.
  Duration step{};
  std::string label;
  std::vector<Series> series;  // Largest first; none if there are no samples.
  std::vector<std::string> notes;

  // The part of a step that lies within `range`.
  TimeRange StepRange(std::size_t index) const;
};

// The profile must have time blocks, and keep the options' label apart.
History ComputeHistory(const Profile& profile, const HistoryOptions& options = {});

// A step that gives over 100,000 points is a kUsage error.
Result<History> QueryHistory(Source& source, const Selection& selection,
                             const HistoryOptions& options = {});

// {"type", "unit", "gauge", "from", "to", "step_seconds", "label", "notes", "series": [{"name",
// "points": [{"time", "seconds", "value", "low", "high", "samples"}]}]}. "seconds" is how much of
// the step was collected, so a rate is value / seconds.
void WriteJson(JsonWriter& json, const History& history);

}  // namespace pilotlight
