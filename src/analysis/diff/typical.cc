#include "analysis/diff/typical.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace pilotlight {
namespace {

constexpr double kSamplesPerTerm = 10;  // A side, as a harmonic mean.
constexpr double kOutlier = 3;          // Standard errors.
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
struct Pool {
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

std::optional<TypicalRatio> TypicalRatio::Find(const Pairing& pairing, std::size_t min_terms,
                                               double drift) {
  TypicalRatio typical;
  typical.drift_ = drift;
  typical.AddTerms(pairing);
  if (typical.terms_.size() < min_terms || typical.RestsOnOneFunction(pairing)) return std::nullopt;
  std::vector<double> log_ratios;
  log_ratios.reserve(typical.terms_.size());
  for (const Term& term : typical.terms_) log_ratios.push_back(term.log_ratio);
  const double median = Median(std::move(log_ratios));
  typical.MeasureDrift(median);
  typical.FindInliers(median);
  typical.MeasureResiduals();
  return typical;
}

void TypicalRatio::AddTerms(const Pairing& pairing) {
  const Pair& total = pairing.total;
  const auto add_term = [this](const Pool& base, const Pool& next) {
    if (base.RelativeSampling() + next.RelativeSampling() > 2 / kSamplesPerTerm) return false;
    terms_.push_back({std::log(next.amount / base.amount),
                      base.RelativeVariance() + next.RelativeVariance(),
                      base.amount + next.amount});
    return true;
  };
  Pool small_base;
  Pool small_next;
  for (const Pair& function : pairing.functions) {
    if (function.base.amount < 0 || function.next.amount < 0) continue;
    Pool base;
    Pool next;
    base.Add(function.base, total.base);
    next.Add(function.next, total.next);
    if (add_term(base, next)) {
      term_of_[function.name] = terms_.size() - 1;
      continue;
    }
    // One that is large on one side only has plainly changed, and says nothing of the others.
    const bool lopsided =
        std::min(base.RelativeSampling(), next.RelativeSampling()) < 0.25 / kSamplesPerTerm &&
        std::abs(std::log(next.amount / total.next.amount / (base.amount / total.base.amount))) > 2;
    if (lopsided) continue;
    small_base.Add(function.base, total.base);
    small_next.Add(function.next, total.next);
    if (add_term(small_base, small_next)) small_base = small_next = {};
  }
}

// A program of one function has a fringe of interrupts and start-up. That is no yardstick, unless
// it has samples enough to be a precise one.
bool TypicalRatio::RestsOnOneFunction(const Pairing& pairing) const {
  const Term& largest = *std::ranges::max_element(terms_, {}, &Term::amount);
  double amount = 0;
  double precision = 0;
  for (const Term& term : terms_) {
    if (&term == &largest) continue;
    amount += term.amount;
    precision += Precision(term);
  }
  constexpr double kFringeShare = 0.05;
  constexpr double kPreciseError = 0.04;
  return amount < kFringeShare * (pairing.total.base.amount + pairing.total.next.amount) &&
         precision * kPreciseError * kPreciseError < 1;
}

// Caches, neighbours and the mix of requests move each function a little. That shows as scatter
// among the precisely measured functions, most of which have not really changed.
void TypicalRatio::MeasureDrift(double centre) {
  constexpr std::size_t kMinTerms = 6;
  constexpr std::size_t kMaxTerms = 24;
  constexpr double kMedianDeviation = 0.6745;  // Of a normal variable, with its standard error:
  constexpr double kMedianError = 0.787;
  constexpr double kLargestDrift = 0.15 * 0.15;  // More than this is change, not noise.
  if (terms_.size() < kMinTerms) return;
  std::vector<Term> best(std::min(terms_.size(), kMaxTerms));
  std::ranges::partial_sort_copy(terms_, best, {}, &Term::variance, &Term::variance);
  const auto median_deviation = [&] {
    std::vector<double> deviations;
    deviations.reserve(best.size());
    for (const Term& term : best) {
      deviations.push_back(std::abs(term.log_ratio - centre) * std::sqrt(Precision(term)));
    }
    return LowerMedian(std::move(deviations));
  };
  // Scatter that chance gives one time in a hundred would only cost power.
  if (median_deviation() < kMedianDeviation + 2.33 * kMedianError / std::sqrt(best.size())) return;
  while (drift_ < kLargestDrift && median_deviation() > kMedianDeviation) {
    drift_ = std::max(drift_ * 1.2, 1e-6);
  }
}

void TypicalRatio::FindInliers(double centre) {
  double spread = 0;
  for (const Term& term : terms_) spread += std::sqrt(Precision(term));
  const double centre_variance = std::numbers::pi / 2 * terms_.size() / (spread * spread);
  std::size_t inliers = 0;
  const auto distance = [&](const Term& term) {
    return std::abs(term.log_ratio - centre) / std::sqrt(1 / Precision(term) + centre_variance);
  };
  // The nearer half are always inliers, even if each function went its own way.
  std::vector<double> distances(terms_.size());
  std::ranges::transform(terms_, distances.begin(), distance);
  const double limit = std::max(kOutlier, LowerMedian(distances));
  for (Term& term : terms_) {
    if (distance(term) > limit) continue;
    SetInlier(term, true);
    ++inliers;
  }
  // The median is rough, so a large function can be near it and yet clearly apart from the rest.
  const auto z_score = [this](const Term& term) {
    const Ratio others = Without(&term);
    return term.inlier ? std::abs(term.log_ratio - std::log(others.value)) /
                             std::sqrt(1 / Precision(term) + others.variance)
                       : 0;
  };
  constexpr int kMaxRounds = 50;
  for (int round = 0; round < kMaxRounds && 2 * (inliers - 1) > terms_.size(); ++round, --inliers) {
    Term& worst = *std::ranges::max_element(terms_, {}, z_score);
    if (z_score(worst) < kOutlier) break;
    SetInlier(worst, false);
  }
}

void TypicalRatio::MeasureResiduals() {
  const double centre = std::log(ratio().value);
  for (Term& term : terms_) {
    term.residual = term.amount * (std::pow(term.log_ratio - centre, 2) - term.variance);
    amount_ += term.amount;
    residuals_ += term.residual;
  }
}

double TypicalRatio::UnevennessWithout(const std::string& function) const {
  const auto found = term_of_.find(function);
  const Term own = found == term_of_.end() ? Term{} : terms_[found->second];
  return std::sqrt(std::max(residuals_ - own.residual, 0.0) / (amount_ - own.amount));
}

void TypicalRatio::SetInlier(Term& term, bool inlier) {
  term.inlier = inlier;
  const double precision = inlier ? Precision(term) : -Precision(term);
  precision_ += precision;
  weighted_logs_ += precision * term.log_ratio;
}

Ratio TypicalRatio::For(const std::string& function) const {
  const auto term = term_of_.find(function);
  return Without(term == term_of_.end() ? nullptr : &terms_[term->second]);
}

Ratio TypicalRatio::Without(const Term* term) const {
  const double own = term != nullptr && term->inlier ? Precision(*term) : 0;
  const double logs = weighted_logs_ - (own > 0 ? own * term->log_ratio : 0);
  return {std::exp(logs / (precision_ - own)), 1 / (precision_ - own)};
}

}  // namespace pilotlight
