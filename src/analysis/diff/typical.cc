#include "analysis/diff/typical.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace pilotlight {
namespace {

constexpr double kSamplesPerVoter = 10;  // A side, as a harmonic mean.
constexpr double kOutlier = 3;           // Standard errors.
// Without counts, functions are weighed as if each side had this many samples.
constexpr double kAssumedSamples = 10'000;

double LowerMedian(std::vector<double> numbers) {
  const auto middle = numbers.begin() + (std::ssize(numbers) - 1) / 2;
  std::ranges::nth_element(numbers, middle);
  return *middle;
}

double Median(std::vector<double> numbers) {
  std::ranges::sort(numbers);
  return (numbers[(numbers.size() - 1) / 2] + numbers[numbers.size() / 2]) / 2;
}

// Functions on one side, summed.
struct Bundle {
  void Add(const Observed& function, const Observed& total) {
    const double weight = function.weight > 0 ? function.weight : total.amount / kAssumedSamples;
    amount += function.amount;
    sampling += weight * function.amount;
    excess += function.excess.variance;
  }
  double RelativeSampling() const { return amount > 0 ? sampling / (amount * amount) : INFINITY; }
  double RelativeVariance() const { return (sampling + excess) / (amount * amount); }

  double amount = 0;
  double sampling = 0;
  double excess = 0;
};

}  // namespace

std::optional<TypicalRatio> TypicalRatio::Find(const Pairing& pairing, std::size_t fewest,
                                               double drift) {
  TypicalRatio typical;
  typical.drift_ = drift;
  typical.Enrol(pairing);
  if (typical.voters_.size() < fewest || typical.IsMereFringe(pairing)) return std::nullopt;
  std::vector<double> log_ratios;
  log_ratios.reserve(typical.voters_.size());
  for (const Voter& voter : typical.voters_) log_ratios.push_back(voter.log_ratio);
  const double median = Median(std::move(log_ratios));
  typical.MeasureDrift(median);
  typical.FindMajority(median);
  typical.MeasureStraying();
  return typical;
}

void TypicalRatio::Enrol(const Pairing& pairing) {
  const Pair& total = pairing.total;
  const auto enrol = [this](const Bundle& base, const Bundle& next) {
    if (base.RelativeSampling() + next.RelativeSampling() > 2 / kSamplesPerVoter) return false;
    voters_.push_back({std::log(next.amount / base.amount),
                       base.RelativeVariance() + next.RelativeVariance(),
                       base.amount + next.amount});
    return true;
  };
  Bundle small_base;
  Bundle small_next;
  for (const Pair& function : pairing.functions) {
    if (function.base.amount < 0 || function.next.amount < 0) continue;
    Bundle base;
    Bundle next;
    base.Add(function.base, total.base);
    next.Add(function.next, total.next);
    if (enrol(base, next)) {
      voter_of_[function.name] = voters_.size() - 1;
      continue;
    }
    // One that is large on one side only has plainly changed, and says nothing of the others.
    const bool lopsided =
        std::min(base.RelativeSampling(), next.RelativeSampling()) < 0.25 / kSamplesPerVoter &&
        std::abs(std::log(next.amount / total.next.amount / (base.amount / total.base.amount))) > 2;
    if (lopsided) continue;
    small_base.Add(function.base, total.base);
    small_next.Add(function.next, total.next);
    if (enrol(small_base, small_next)) small_base = small_next = {};
  }
}

// A program of one function has a fringe of interrupts and start-up. That is no yardstick, unless
// it has samples enough to be a precise one.
bool TypicalRatio::IsMereFringe(const Pairing& pairing) const {
  const Voter& largest = *std::ranges::max_element(voters_, {}, &Voter::amount);
  double amount = 0;
  double precision = 0;
  for (const Voter& voter : voters_) {
    if (&voter == &largest) continue;
    amount += voter.amount;
    precision += Precision(voter);
  }
  constexpr double kFringeShare = 0.05;
  constexpr double kPreciseError = 0.04;
  return amount < kFringeShare * (pairing.total.base.amount + pairing.total.next.amount) &&
         precision * kPreciseError * kPreciseError < 1;
}

// Caches, neighbours and the mix of requests move each function a little. That shows as scatter
// among the precisely measured functions, most of which have not really changed.
void TypicalRatio::MeasureDrift(double centre) {
  constexpr std::size_t kFewest = 6;
  constexpr std::size_t kMost = 24;
  constexpr double kMedianDeviation = 0.6745;  // Of a normal variable, with its standard error:
  constexpr double kMedianError = 0.787;
  constexpr double kLargestDrift = 0.15 * 0.15;  // More than this is change, not noise.
  if (voters_.size() < kFewest) return;
  std::vector<Voter> best(std::min(voters_.size(), kMost));
  std::ranges::partial_sort_copy(voters_, best, {}, &Voter::variance, &Voter::variance);
  const auto median_deviation = [&] {
    std::vector<double> deviations;
    deviations.reserve(best.size());
    for (const Voter& voter : best) {
      deviations.push_back(std::abs(voter.log_ratio - centre) * std::sqrt(Precision(voter)));
    }
    return LowerMedian(std::move(deviations));
  };
  // Scatter that chance gives one time in a hundred would only cost power.
  if (median_deviation() < kMedianDeviation + 2.33 * kMedianError / std::sqrt(best.size())) return;
  while (drift_ < kLargestDrift && median_deviation() > kMedianDeviation) {
    drift_ = std::max(drift_ * 1.2, 1e-6);
  }
}

void TypicalRatio::FindMajority(double centre) {
  double spread = 0;
  for (const Voter& voter : voters_) spread += std::sqrt(Precision(voter));
  const double centre_variance = std::numbers::pi / 2 * voters_.size() / (spread * spread);
  std::size_t agreeing = 0;
  const auto distance = [&](const Voter& voter) {
    return std::abs(voter.log_ratio - centre) / std::sqrt(1 / Precision(voter) + centre_variance);
  };
  // The nearer half always agrees, even if each function went its own way.
  std::vector<double> distances(voters_.size());
  std::ranges::transform(voters_, distances.begin(), distance);
  const double limit = std::max(kOutlier, LowerMedian(distances));
  for (Voter& voter : voters_) {
    if (distance(voter) > limit) continue;
    Count(voter, true);
    ++agreeing;
  }
  // The median is rough, so a large function can be near it and yet clearly apart from the rest.
  const auto dissent = [this](const Voter& voter) {
    const Ratio others = Without(&voter);
    return voter.agrees ? std::abs(voter.log_ratio - std::log(others.value)) /
                              std::sqrt(1 / Precision(voter) + others.variance)
                        : 0;
  };
  constexpr int kMaxRounds = 50;
  for (int round = 0; round < kMaxRounds && 2 * (agreeing - 1) > voters_.size();
       ++round, --agreeing) {
    Voter& worst = *std::ranges::max_element(voters_, {}, dissent);
    if (dissent(worst) < kOutlier) break;
    Count(worst, false);
  }
}

void TypicalRatio::MeasureStraying() {
  const double centre = std::log(ratio().value);
  for (Voter& voter : voters_) {
    voter.straying = voter.amount * (std::pow(voter.log_ratio - centre, 2) - voter.variance);
    amount_ += voter.amount;
    straying_ += voter.straying;
  }
}

double TypicalRatio::UnevennessWithout(const std::string& function) const {
  const auto found = voter_of_.find(function);
  const Voter own = found == voter_of_.end() ? Voter{} : voters_[found->second];
  return std::sqrt(std::max(straying_ - own.straying, 0.0) / (amount_ - own.amount));
}

void TypicalRatio::Count(Voter& voter, bool agrees) {
  voter.agrees = agrees;
  const double precision = agrees ? Precision(voter) : -Precision(voter);
  precision_ += precision;
  weighted_logs_ += precision * voter.log_ratio;
}

Ratio TypicalRatio::For(const std::string& function) const {
  const auto voter = voter_of_.find(function);
  return Without(voter == voter_of_.end() ? nullptr : &voters_[voter->second]);
}

Ratio TypicalRatio::Without(const Voter* voter) const {
  const double own = voter != nullptr && voter->agrees ? Precision(*voter) : 0;
  const double logs = weighted_logs_ - (own > 0 ? own * voter->log_ratio : 0);
  return {std::exp(logs / (precision_ - own)), 1 / (precision_ - own)};
}

}  // namespace pilotlight
