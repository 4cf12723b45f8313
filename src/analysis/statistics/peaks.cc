#include "analysis/statistics/peaks.h"

#include <algorithm>
#include <cmath>

#include "analysis/statistics/intervals.h"

namespace pilotlight {
namespace {

constexpr std::size_t kHabit = 4;
constexpr double kOverUsual = 3;
constexpr double kOverHabit = 2;
constexpr double kFalseAlarmRate = 1e-4;  // For a whole row; a search tries hundreds.

class Windows {
 public:
  explicit Windows(std::span<const Use> blocks) : before_(blocks.size() + 1) {
    for (std::size_t at = 0; at < blocks.size(); ++at) {
      before_[at + 1] = {before_[at].amount + blocks[at].amount,
                         before_[at].variance + blocks[at].variance};
    }
  }

  std::size_t size() const { return before_.size() - 1; }
  Use Sum(std::size_t first, std::size_t length) const {
    return {before_[first + length].amount - before_[first].amount,
            std::max(before_[first + length].variance - before_[first].variance, 0.0)};
  }

  // The starts of the kHabit fullest windows that do not overlap, fullest first.
  std::vector<std::size_t> Fullest(std::size_t length) const {
    std::vector<double> amounts(size() - length + 1);
    for (std::size_t first = 0; first < amounts.size(); ++first)
      amounts[first] = Sum(first, length).amount;
    std::vector<std::size_t> starts;
    while (starts.size() < kHabit) {
      const std::size_t first = std::ranges::max_element(amounts) - amounts.begin();
      if (amounts[first] < 0) break;
      starts.push_back(first);
      std::fill(amounts.begin() + (first - std::min(first, length - 1)),
                amounts.begin() + std::min(first + length, amounts.size()), -1);
    }
    return starts;
  }

 private:
  std::vector<Use> before_;  // The sums of all blocks before each.
};

void AddPeaksOfLength(const Windows& windows, std::size_t length, double least_excess,
                      std::vector<Peak>& peaks) {
  const std::vector<std::size_t> fullest = windows.Fullest(length);
  if (fullest.size() < kHabit) return;
  const double habit = windows.Sum(fullest.back(), length).amount;
  const Use all = windows.Sum(0, windows.size());
  for (const std::size_t first : fullest) {
    const Use held = windows.Sum(first, length);
    const double to_window =
        static_cast<double>(length) / static_cast<double>(windows.size() - length);
    const double usual = std::max(all.amount - held.amount, 0.0) * to_window;
    const double excess = held.amount - usual;
    if (excess < least_excess || held.amount < std::max(kOverUsual * usual, kOverHabit * habit))
      return;
    // With nothing at other times, the usual amount is still only known to be below a few samples.
    const double weight = std::max(held.variance / held.amount, all.variance / all.amount);
    const double chance =
        weight > 0 ? PoissonTail(held.amount / weight, usual / weight + 3 * to_window) : 0;
    if (chance * static_cast<double>(windows.size()) > kFalseAlarmRate) return;
    const double margin = CriticalValue(kAlpha) * std::sqrt(held.variance);
    peaks.push_back({first,
                     length,
                     usual,
                     {excess, std::max(excess - margin, 0.0), excess + margin},
                     excess / std::sqrt(length)});
  }
}

}  // namespace

std::vector<Peak> FindPeaks(std::span<const Use> blocks, MinExcess least) {
  const Windows windows(blocks);
  if (!(windows.Sum(0, blocks.size()).amount >= least.in_all)) return {};
  std::vector<Peak> candidates;
  for (std::size_t length = 1; length <= blocks.size() / 6; length += 1 + length / 5) {
    AddPeaksOfLength(windows, length, std::max(least.in_all, least.per_block * length), candidates);
  }
  std::ranges::stable_sort(candidates, std::greater(), &Peak::score);
  std::vector<Peak> peaks;
  for (const Peak& candidate : candidates) {
    const auto touches = [&candidate](const Peak& peak) {
      return candidate.first <= peak.first + peak.length &&
             peak.first <= candidate.first + candidate.length;
    };
    if (peaks.size() + 1 < kHabit && std::ranges::none_of(peaks, touches))
      peaks.push_back(candidate);
  }
  return peaks;
}

}  // namespace pilotlight
