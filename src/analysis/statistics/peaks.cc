#include "analysis/statistics/peaks.h"

#include <algorithm>
#include <cmath>

#include "analysis/statistics/intervals.h"

namespace pilotlight {
namespace {

constexpr std::size_t kHabit = 4;
constexpr double kOverUsual = 3;
constexpr double kOverHabit = 2;
// Two or three costly requests in a row are chance, which sampling noise does not allow for.
constexpr double kBriefOverHabit = 3.5;
constexpr double kBriefExcess = 10;  // Times the least.
constexpr double kJobExcess = 30;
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

Estimate ExcessOf(Use held, double usual) {
  const double excess = held.amount - usual;
  const double margin = CriticalValue(kAlpha) * std::sqrt(held.variance);
  return {excess, std::max(excess - margin, 0.0), excess + margin};
}

// Not two bursts with a pause between them.
bool IsSolid(const Windows& windows, std::size_t first, std::size_t length, double usual) {
  constexpr std::size_t kParts = 4;
  if (length < 2 * kParts) return true;
  const double excess = windows.Sum(first, length).amount - usual;
  for (std::size_t part = 0; part < kParts; ++part) {
    const std::size_t from = length * part / kParts;
    const double amount = windows.Sum(first + from, length * (part + 1) / kParts - from).amount;
    if (amount - usual / kParts < excess / kParts / 4) return false;
  }
  return true;
}

// Next to nothing lies outside the fullest few windows and their surroundings.
bool IsRare(const Windows& windows, std::span<const std::size_t> fullest, std::size_t length) {
  const std::size_t margin = std::min(length, windows.size() / 20);
  const double most = windows.Sum(fullest.front(), length).amount;
  double outside = windows.Sum(0, windows.size()).amount;
  for (const std::size_t first : fullest.first(std::min(fullest.size(), kHabit - 1))) {
    if (windows.Sum(first, length).amount <= most / 4) break;
    const std::size_t from = first - std::min(first, margin);
    outside -= windows.Sum(from, std::min(first + length + margin, windows.size()) - from).amount;
  }
  const double rest = static_cast<double>(windows.size() - length) / static_cast<double>(length);
  return outside < most * std::min(0.1, 0.02 * rest);
}

void AddPeaksOfLength(const Windows& windows, std::size_t length, MinExcess least,
                      std::vector<Peak>& peaks) {
  const double least_excess = std::max(least.in_all, least.per_block * length);
  const std::vector<std::size_t> fullest = windows.Fullest(length);
  const Use all = windows.Sum(0, windows.size());
  const auto amount_of = [&](std::size_t rank) {
    return rank < fullest.size() ? windows.Sum(fullest[rank], length).amount : 0;
  };
  const bool is_rare = IsRare(windows, fullest, length);
  const double habit = amount_of(is_rare ? 1 : kHabit - 1);
  for (const std::size_t first : fullest) {
    const Use held = windows.Sum(first, length);
    const double to_window =
        static_cast<double>(length) / static_cast<double>(windows.size() - length);
    const double usual = std::max(all.amount - held.amount, 0.0) * to_window;
    const double excess = held.amount - usual;
    const double over_habit = excess < kBriefExcess * least.in_all ? kBriefOverHabit : kOverHabit;
    if (excess < least_excess || held.amount < std::max(kOverUsual * usual, over_habit * habit))
      return;
    // A job may share its functions with requests, and then is not rare.
    if (excess < kJobExcess * least.in_all &&
        held.amount - usual < kOverHabit * (amount_of(1) - usual))
      return;
    if (!IsSolid(windows, first, length, usual)) continue;
    // With nothing at other times, the usual amount is still only known to be below a few samples.
    const double weight = std::max(held.variance / held.amount, all.variance / all.amount);
    const double chance =
        weight > 0 ? PoissonTail(held.amount / weight, usual / weight + 3 * to_window) : 0;
    if (chance * static_cast<double>(windows.size()) > kFalseAlarmRate) return;
    peaks.push_back(
        {first, length, usual, ExcessOf(held, usual),
         excess * std::sqrt((1 - static_cast<double>(length) / windows.size()) / length), is_rare});
  }
}

// Only some lengths are tried, and a sparse peak is fullest in a part of itself. So each end moves
// out for as long as the blocks there hold a third of the peak's height.
Peak Widened(const Windows& windows, Peak peak) {
  const auto length = static_cast<double>(peak.length);
  const double level = (peak.usual + peak.excess.value / 3) / length;
  const auto farthest = [&](std::size_t room, auto sum_of) {
    std::size_t best = 0;
    const auto gain = [&](std::size_t more) { return sum_of(more) - level * more; };
    for (std::size_t more = 1; more <= std::min(room, peak.length); ++more) {
      if (gain(more) > gain(best)) best = more;
    }
    return best;
  };
  const std::size_t end = peak.first + peak.length;
  const std::size_t before = farthest(
      peak.first, [&](std::size_t more) { return windows.Sum(peak.first - more, more).amount; });
  const std::size_t after = farthest(
      windows.size() - end, [&](std::size_t more) { return windows.Sum(end, more).amount; });
  peak.first -= before;
  peak.length += before + after;
  peak.usual *= static_cast<double>(peak.length) / length;
  peak.excess = ExcessOf(windows.Sum(peak.first, peak.length), peak.usual);
  return peak;
}

}  // namespace

bool MayHavePeak(std::span<const Use> blocks, MinExcess least, double factor) {
  constexpr std::size_t kParts = 6;
  if (blocks.size() < kParts) return false;
  const Windows windows(blocks);
  const std::size_t length = blocks.size() / kParts;
  double quiet = INFINITY;
  for (std::size_t part = 0; part < kParts; ++part) {
    quiet = std::min(quiet, windows.Sum(part * length, length).amount / length);
  }
  // Kadane's search for the run with the largest sum.
  const double level = std::max(factor * quiet, quiet + least.per_block / 2);
  Use run;
  for (const Use& block : blocks) {
    run = {run.amount + block.amount - level, run.variance + block.variance};
    if (run.amount <= 0) run = {};
    if (run.amount >= least.in_all / 2 && run.amount * run.amount >= 4 * run.variance) return true;
  }
  return false;
}

std::vector<Peak> FindPeaks(std::span<const Use> blocks, MinExcess least) {
  if (!MayHavePeak(blocks, least, 2)) return {};
  const Windows windows(blocks);
  std::vector<Peak> candidates;
  for (std::size_t length = 1; length <= blocks.size() * 5 / 6; length += 1 + length / 8) {
    AddPeaksOfLength(windows, length, least, candidates);
  }
  std::ranges::stable_sort(candidates, std::greater(), &Peak::score);
  std::vector<Peak> peaks;
  for (const Peak& candidate : candidates) {
    const auto touches = [&candidate](const Peak& peak) {
      return candidate.first <= peak.first + peak.length &&
             peak.first <= candidate.first + candidate.length;
    };
    if (peaks.size() + 1 < kHabit && std::ranges::none_of(peaks, touches))
      peaks.push_back(Widened(windows, candidate));
  }
  return peaks;
}

}  // namespace pilotlight
