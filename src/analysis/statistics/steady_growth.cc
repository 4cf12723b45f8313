#include "analysis/statistics/steady_growth.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "analysis/statistics/intervals.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMinLevels = 5;
constexpr double kStandardErrors = 4;  // High, since every stack of every process is tried.
constexpr double kSlowestThird = 0.4;  // Of the typical rate.
// Growth has slowed if it is below this share of what it was, by this many standard errors.
constexpr double kUnslowed = 0.85;
constexpr double kSlowingErrors = 1.5;
constexpr double kLongestPause = 0.15;  // Of the stretch, at its end.
constexpr double kNextStretch = 0.85;   // Of the length of the last one tried.

double Median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// The least that is held from each level on: what has been allocated by then and never comes back.
std::vector<Level> FloorUnder(std::span<const Level> levels) {
  std::vector<Level> floor(levels.begin(), levels.end());
  for (std::size_t at = floor.size(); at-- > 1;) {
    floor[at - 1].amount = std::min(floor[at - 1].amount, floor[at].amount);
  }
  return floor;
}

// On the straight lines between the points.
double AmountAt(std::span<const Level> points, double seconds) {
  const auto after = std::ranges::lower_bound(points, seconds, {}, &Level::seconds);
  if (after == points.end()) return points.back().amount;
  if (after == points.begin()) return after->amount;
  const Level& before = *std::prev(after);
  return std::lerp(before.amount, after->amount,
                   (seconds - before.seconds) / (after->seconds - before.seconds));
}

double RateBetween(std::span<const Level> points, double from, double to) {
  return (AmountAt(points, to) - AmountAt(points, from)) / (to - from);
}

// Theil and Sen's slope, which a burst or a single step hardly moves.
double TypicalRate(std::span<const Level> points) {
  constexpr int kParts = 24;
  const double part = (points.back().seconds - points.front().seconds) / kParts;
  std::array<double, kParts + 1> amounts{};
  for (int at = 0; at <= kParts; ++at) {
    amounts[at] = AmountAt(points, points.front().seconds + at * part);
  }
  std::vector<double> slopes;
  for (int from = 0; from < kParts; ++from) {
    for (int to = from + kParts / 4; to <= kParts; ++to) {
      slopes.push_back((amounts[to] - amounts[from]) / ((to - from) * part));
    }
  }
  return Median(std::move(slopes));
}

// The points at which the floor has just risen. For smooth growth that is nearly all of them, and
// for a staircase, such as a vector's doublings or a heap's collections, the top of each step.
std::vector<Level> Corners(std::span<const Level> floor) {
  const double rate =
      (floor.back().amount - floor.front().amount) / (floor.back().seconds - floor.front().seconds);
  const auto rises = [&](std::size_t at) {
    return at > 0 && at < floor.size() &&
           floor[at].amount - floor[at - 1].amount >
               rate * (floor[at].seconds - floor[at - 1].seconds) / 4;
  };
  std::vector<Level> corners;
  for (std::size_t at = 1; at < floor.size(); ++at) {
    // A step within a level is averaged, and so shows in two.
    const bool is_half_way = !rises(at - 1) && rises(at + 1) && !rises(at + 2);
    if (rises(at) && !is_half_way) corners.push_back(floor[at]);
  }
  if (rises(1) && rises(2) && rises(3)) corners.insert(corners.begin(), floor.front());
  return corners;
}

// How long the floor may stay flat after the last corner, without the growth having stopped.
double AllowedPause(std::span<const Level> corners) {
  double longest = 0;
  double last = 0;
  double before_last = 0;
  for (std::size_t at = 1; at < corners.size(); ++at) {
    before_last = std::exchange(last, corners[at].seconds - corners[at - 1].seconds);
    longest = std::max(longest, last);
  }
  const double next = last * std::clamp(last / before_last, 1.0, 2.0);  // Steps may be doubling.
  return std::max(1.3 * std::max(longest, next),
                  kLongestPause * (corners.back().seconds - corners.front().seconds));
}

// The sum of the squares of what each step differs by from steady growth.
double Jitter(std::span<const Level> levels) {
  const double rate = RateBetween(levels, levels.front().seconds, levels.back().seconds);
  double jitter = 0;
  for (std::size_t at = 1; at < levels.size(); ++at) {
    const double expected = rate * (levels[at].seconds - levels[at - 1].seconds);
    jitter += std::pow(levels[at].amount - levels[at - 1].amount - expected, 2);
  }
  return jitter;
}

// Blocks that stay allocated are in both the first and the last level, so their errors cancel and
// only the new ones count. Blocks that come and go show as jitter from level to level.
double SamplingErrorOfRise(std::span<const Level> levels) {
  const double first = levels.front().variance;
  const double last = levels.back().variance;
  // Averaging within a level smooths away a third of the jitter.
  return std::sqrt(std::max(last - first, std::min(1.5 * Jitter(levels), first + last)));
}

// How much the rise would vary by chance, as when requests come at random. Second differences keep
// a slowing trend out of it.
double ChanceErrorOfRise(std::span<const Level> corners) {
  std::vector<double> changes;
  for (std::size_t at = 2; at < corners.size(); ++at) {
    const double from = corners[at - 2].seconds;
    const double middle = corners[at - 1].seconds;
    const double to = corners[at].seconds;
    const double change = RateBetween(corners, middle, to) - RateBetween(corners, from, middle);
    changes.push_back(change * change / (1 / (middle - from) + 1 / (to - middle)));
  }
  constexpr double kMedianOfSquare = 0.455;  // Of a standard normal variable.
  constexpr std::size_t kMinChanges = 6;
  if (changes.size() < kMinChanges) return 0;
  return std::sqrt(Median(std::move(changes)) / kMedianOfSquare *
                   (corners.back().seconds - corners.front().seconds));
}

// The last tooth of a saw rises steadily too, but only to where earlier ones spent much time.
bool RepeatsEarlierRise(std::span<const Level> levels, const SteadyGrowth& growth) {
  const double seconds = growth.to_seconds - growth.from_seconds;
  const double height = levels.back().amount - growth.per_second.value * seconds / 2;
  double time_above = 0;
  for (std::size_t at = 1; levels[at].seconds <= growth.from_seconds; ++at) {
    if (levels[at].amount > height) time_above += levels[at].seconds - levels[at - 1].seconds;
  }
  return time_above > seconds / 4;
}

std::optional<SteadyGrowth> GrowthFrom(std::span<const Level> all, std::span<const Level> all_floor,
                                       std::size_t start, const GrowthRule& rule) {
  const std::span levels = all.subspan(start);
  const std::span floor = all_floor.subspan(start);
  const std::vector<Level> corners = Corners(floor);
  if (corners.size() < std::max<std::size_t>(rule.min_steps, 3)) return std::nullopt;
  const double from = corners.front().seconds;
  const double to = corners.back().seconds;
  const double end = levels.back().seconds;
  const double seconds = to - from;
  // A staircase was under way before its first corner.
  const double began = std::max(levels.front().seconds, from - (corners[1].seconds - from));
  if (to - began < rule.min_seconds || end - to > AllowedPause(corners)) return std::nullopt;

  std::vector<double> excesses(levels.size());
  for (std::size_t at = 0; at < levels.size(); ++at) {
    excesses[at] = levels[at].amount - floor[at].amount;
  }
  const double noise = Median(std::move(excesses));
  // The floor meets the last level wherever in its ups and downs that is.
  const bool is_noisy = noise > (corners.back().amount - corners.front().amount) / 20;
  const double rate = is_noisy ? TypicalRate(levels) : TypicalRate(corners);
  const double rise = rate * seconds;
  const double sampling_error = SamplingErrorOfRise(levels);
  if (rise < std::max({rule.min_amount, kStandardErrors * std::max(sampling_error, noise)}) ||
      (rate < rule.notable_per_second &&
       rise < std::max(4 * rule.min_amount, floor.front().amount / 10))) {
    return std::nullopt;
  }

  const double third = seconds / 3;
  const std::array thirds{RateBetween(corners, from, from + third),
                          RateBetween(corners, from + third, to - third),
                          RateBetween(corners, to - third, to)};
  if (std::ranges::min(thirds) < kSlowestThird * rate) return std::nullopt;
  const double error = std::max({sampling_error, ChanceErrorOfRise(corners), noise}) / seconds;
  if (thirds[2] < kUnslowed * thirds[0] - kSlowingErrors * std::sqrt(6) * error) {
    return std::nullopt;
  }
  // Any curve looks straight from close enough, so this must hold over half of the history.
  const double middle = (all.front().seconds + end) / 2;
  if (began > middle &&
      rate < kUnslowed * RateBetween(all_floor, middle, began) - kSlowingErrors * error) {
    return std::nullopt;
  }
  const double margin = CriticalValue(kAlpha) * error;
  return SteadyGrowth{began, end, {rate, std::max(rate - margin, 0.0), rate + margin}};
}

}  // namespace

std::optional<SteadyGrowth> FindSteadyGrowth(std::span<const Level> levels,
                                             const GrowthRule& rule) {
  if (levels.size() < kMinLevels) return std::nullopt;
  const std::vector<Level> floor = FloorUnder(levels);
  const double end = levels.back().seconds;
  // A later start leaves out warming up, and the time before a leak began.
  double longest = end - levels.front().seconds;
  for (std::size_t start = 0; start + kMinLevels <= levels.size(); ++start) {
    const double length = end - levels[start].seconds;
    if (length < rule.min_seconds || floor.back().amount - floor[start].amount < rule.min_amount) {
      break;
    }
    if (length > longest && length * kNextStretch > rule.min_seconds) continue;
    if (auto growth = GrowthFrom(levels, floor, start, rule)) {
      return RepeatsEarlierRise(levels, *growth) ? std::nullopt : growth;
    }
    longest = length * kNextStretch;
  }
  return std::nullopt;
}

bool IsStillGrowing(std::span<const Level> levels, double min_amount) {
  if (levels.size() < 3) return false;
  const std::vector<Level> floor = FloorUnder(levels);
  const double end = floor.back().seconds;
  const double third = (end - floor.front().seconds) / 3;
  // Not up to the very end, where the floor is no more than the last level.
  const double late = AmountAt(floor, end - third / 4);
  const double rise = late - floor.front().amount;
  return rise > 0 && rise >= min_amount && late - AmountAt(floor, end - third) > rise / 25;
}

}  // namespace pilotlight
