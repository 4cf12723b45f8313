#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace pilotlight {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;
using Time = std::chrono::sys_time<Duration>;  // Wall clock, from the Unix epoch.

inline Time Now() { return std::chrono::system_clock::now(); }
constexpr Time TimeFromNanos(std::int64_t nanos) { return Time(Duration(nanos)); }
constexpr std::int64_t ToNanos(Time time) { return time.time_since_epoch().count(); }
constexpr double ToSeconds(Duration span) { return std::chrono::duration<double>(span).count(); }

// The latest multiple of `step` since the epoch that is not after `time`.
constexpr Time FloorTime(Time time, Duration step) {
  const Duration rest = time.time_since_epoch() % step;
  return time - (rest < Duration::zero() ? rest + step : rest);
}

// Half-open. The default holds all time.
struct TimeRange {
  Time from = Time::min();
  Time to = Time::max();

  // Holds nothing; the starting point for Hull.
  static constexpr TimeRange None() { return {Time::max(), Time::min()}; }

  bool empty() const { return to <= from; }
  bool bounded() const { return from != Time::min() && to != Time::max(); }
  // Only for a bounded or empty range.
  Duration length() const { return empty() ? Duration::zero() : to - from; }
  bool Contains(Time time) const { return from <= time && time < to; }
  TimeRange Intersect(TimeRange other) const {
    return {std::max(from, other.from), std::min(to, other.to)};
  }
  TimeRange Hull(TimeRange other) const {
    return {std::min(from, other.from), std::max(to, other.to)};
  }
  bool operator==(const TimeRange&) const = default;
};

// "500ms", "30s", "1.5h", "1h30m", "90d". A bare number is refused, but for "0".
Result<Duration> ParseDuration(std::string_view text);
// The shortest natural spelling, to three digits: "250µs", "1.5s", "2m30s", "3d".
std::string FormatDuration(Duration span);

Result<Time> ParseRfc3339(std::string_view text);
// In UTC, with as many decimals as the time needs: "2026-03-01T12:00:00.25Z".
std::string FormatRfc3339(Time time);

// A time as users write one: "15m" before now, "+15s" after the data's start, "now", RFC 3339,
// or Unix seconds.
struct TimeSpec {
  enum class Anchor { kEpoch, kNow, kDataStart };
  Anchor anchor = Anchor::kEpoch;
  Duration offset{};

  static Result<TimeSpec> Parse(std::string_view text);
  Time Resolve(Time now, Time data_start) const;
};

}  // namespace pilotlight
