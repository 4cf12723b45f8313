#include "analysis/statistics/steady_growth.h"

#include <algorithm>
#include <cmath>

#include "analysis/statistics/intervals.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMinLevels = 7;
constexpr double kStandardErrors = 4;  // High, since every stack of every process is tried.
constexpr int kParts = 3;
constexpr double kSlowestPart = 0.4;  // Of the mean rate.

// The least that is held from `at` on: what has been allocated by then and never comes back.
double Floor(std::span<const Level> levels, std::size_t at) {
  return std::ranges::min(levels.subspan(at), {}, &Level::amount).amount;
}

// Blocks that stay allocated are in both the first and the last level, so their errors cancel and
// only the new ones count. Blocks that come and go show as jitter from level to level.
double VarianceOfRise(std::span<const Level> levels) {
  const Level& first = levels.front();
  const Level& last = levels.back();
  const double rate = (last.amount - first.amount) / (last.seconds - first.seconds);
  double jitter = 0;
  for (std::size_t at = 1; at < levels.size(); ++at) {
    const double expected = rate * (levels[at].seconds - levels[at - 1].seconds);
    jitter += std::pow(levels[at].amount - levels[at - 1].amount - expected, 2);
  }
  // Averaging within a level smooths away a third of the jitter.
  const double all_replaced = first.variance + last.variance;
  return std::max(last.variance - first.variance, std::min(1.5 * jitter, all_replaced));
}

std::optional<SteadyGrowth> GrowthFrom(std::span<const Level> all, std::size_t start,
                                       double least_amount) {
  const std::span<const Level> levels = all.subspan(start);
  const std::size_t steps = levels.size() - 1;
  const double rise = levels.back().amount - levels.front().amount;
  const double seconds = levels.back().seconds - levels.front().seconds;
  const double error = std::sqrt(VarianceOfRise(levels));
  if (steps < kParts || rise < std::max(least_amount, kStandardErrors * error)) return std::nullopt;
  for (std::size_t part = 0; part < kParts; ++part) {
    const std::size_t from = steps * part / kParts;
    const std::size_t to = steps * (part + 1) / kParts;
    const double least =
        kSlowestPart * rise * (levels[to].seconds - levels[from].seconds) / seconds;
    if (Floor(levels, to) - Floor(levels, from) < least) return std::nullopt;
  }
  // The last tooth of a saw rises steadily too, but only to where an earlier one was.
  const double earlier_peak = std::ranges::max(all.first(start + 1), {}, &Level::amount).amount;
  if (levels.back().amount - earlier_peak < rise / 2) return std::nullopt;

  const double margin = CriticalValue(kAlpha) * error;
  return SteadyGrowth{levels.front().seconds, levels.back().seconds,
                      Estimate{rise, rise - margin, rise + margin}.Times(1 / seconds)};
}

}  // namespace

std::optional<SteadyGrowth> FindSteadyGrowth(std::span<const Level> levels, double least_amount) {
  if (levels.size() < kMinLevels) return std::nullopt;
  // The first quarter is left to warming up. A leak may also have begun later.
  if (auto growth = GrowthFrom(levels, levels.size() / 4, least_amount)) return growth;
  return GrowthFrom(levels, levels.size() * 3 / 5, least_amount);
}

}  // namespace pilotlight
