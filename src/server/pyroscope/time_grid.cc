#include "server/pyroscope/time_grid.h"

#include <cmath>

#include "base/text.h"

namespace pilotlight::pyroscope {
namespace {

constexpr std::int64_t kMaxPoints = 200'000;
constexpr Duration kLongestStep = 10 * 365 * 24h;

Duration Precision(Duration length, Duration step) {
  if (length > 14 * 24h && step % 1h == 0s) return 1h;
  if (length > 3h && step % 1min == 0s) return 1min;
  return 1ms;
}

}  // namespace

Result<TimeGrid> TimeGrid::Over(TimeRange range, double step_seconds) {
  if (!range.bounded()) return Fail(ErrorCode::kUsage, "start and end must both be given");
  const bool sensible = step_seconds >= 0.001 && step_seconds <= ToSeconds(kLongestStep);
  if (!sensible) return Fail(ErrorCode::kUsage, "step must be from 0.001 seconds to ten years");
  TimeGrid grid;
  grid.start_ = range.from;
  grid.step_ = std::chrono::milliseconds(std::llround(step_seconds * 1000));
  if (range.length() / grid.step_ > kMaxPoints) {
    return Fail(ErrorCode::kUsage, "that is past the limit of {} points; give a longer step",
                FormatCount(kMaxPoints));
  }
  const Duration precision = Precision(range.length(), grid.step_);
  grid.range_ = {FloorTime(range.from, precision) + precision - grid.step_,
                 FloorTime(range.to - 1ms, precision) + precision};
  return grid;
}

}  // namespace pilotlight::pyroscope
