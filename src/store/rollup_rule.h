#pragma once

// What a rollup keeps, in every store. It sums by stack and labels, but leaves out the labels that
// would make it as large as its samples: the short-lived, and any with too many values.

#include <algorithm>
#include <array>
#include <string_view>

#include "base/time.h"
#include "profile/value.h"

namespace pilotlight::store {

// Labels that name a process, thread or request: ours, then those of the Pyroscope SDKs and of
// OpenTelemetry.
inline constexpr auto kShortLivedLabels = std::to_array<std::string_view>(
    {"pid", "tid", "thread", "thread_id", "thread_name", "span_id", "trace_id", "profile_id",
     "process.pid", "process_pid", "thread.id", "thread.name"});

inline bool IsShortLived(std::string_view label_name) {
  return std::ranges::find(kShortLivedLabels, label_name) != kShortLivedLabels.end();
}

// A label is kept while one series has at most this many values of it in each clock hour.
inline constexpr std::size_t kMaxLabelValues = 1000;
inline constexpr Duration kLabelWindow = 1h;

// A sum is spread over the cells that its span reaches. One with a longer span than this is kept
// whole, since it would take a row in every minute.
inline constexpr Duration kMaxRolledSpan = 10min;

// A gauge is summed as its value times the nanoseconds that it held for. The count is left out.
inline Value TimeWeighted(const Value& value, Duration held) {
  return {value.sum * held.count(), 0, value.variance * static_cast<double>(held.count())};
}

}  // namespace pilotlight::store
