#include "analysis/diff/contrast.h"

#include <algorithm>
#include <cmath>

#include "analysis/statistics/intervals.h"

namespace pilotlight {

Contrast::Contrast(const Pair& pair, double factor, Noise further, Tolerance tolerance)
    : pair_(pair), factor_(factor), further_(further), tolerance_(tolerance) {}

bool Contrast::measurable() const {
  if (pair_.base.amount < 0 || pair_.next.amount < 0 || !std::isfinite(further_.variance)) {
    return false;
  }
  // Without counts, only scatter that was really seen is a measure.
  return pair_.counted() || further_.degrees != kKnownExactly;
}

// The relative variance from sampling, were the claim true.
double Contrast::NullSampling() const {
  if (!pair_.counted()) return 0;
  const double next_weight = pair_.next.weight / factor_;
  const double amount =
      (pair_.base.count() + pair_.next.count()) / (1 / pair_.base.weight + 1 / next_weight);
  return (pair_.base.weight + next_weight) / amount;
}

// How many standard errors of sampling lie between the claim and the data. Given their sum, the
// samples divide between the sides binomially; the root of that deviance, corrected for
// continuity, is close to the exact test down to a handful of samples.
double Contrast::SamplingScore(double factor) const {
  if (!pair_.counted()) return INFINITY;
  const double count = pair_.base.count() + pair_.next.count();
  const double odds = factor * pair_.base.weight / pair_.next.weight;
  const double expected = count * odds / (1 + odds);
  const double surplus = pair_.next.count() - expected;
  if (std::abs(surplus) <= 0.5) return 0;
  const double seen = pair_.next.count() - std::copysign(0.5, surplus);
  const double deviance = seen * std::log(seen / expected) +
                          (count - seen) * std::log((count - seen) / (count - expected));
  return std::sqrt(std::max(2 * deviance, 0.0));
}

Estimate Contrast::Change() const {
  if (pair_.base.amount <= 0 || !std::isfinite(factor_)) return {};
  const double ratio = pair_.next.amount / (factor_ * pair_.base.amount);
  if (!measurable()) return {ratio - 1};
  // Half a sample more on each side keeps the logarithm honest for small counts.
  const double base = pair_.base.amount + pair_.base.weight / 2;
  const double next = pair_.next.amount + pair_.next.weight / 2;
  const double sampling = pair_.base.weight / base + (next > 0 ? pair_.next.weight / next : 0);
  const double reach = std::exp((Noise{sampling} + further_).Margin(kAlpha));
  const double centre = next / (factor_ * base);
  return {ratio - 1, std::min(centre / reach / tolerance_.max, ratio) - 1,
          std::max(centre * reach / tolerance_.min, ratio) - 1};
}

Verdict Contrast::Judge(double alpha) const {
  const Verdict verdict = JudgeAgainst(factor_ * tolerance_.max, alpha);
  if (tolerance_.min == tolerance_.max) return verdict;
  return verdict == JudgeAgainst(factor_ * tolerance_.min, alpha) ? verdict : Verdict::kUnclear;
}

Verdict Contrast::JudgeAgainst(double factor, double alpha) const {
  const double score = measurable() ? SamplingScore(factor) : 0;
  if (score < 1) return Verdict::kUnclear;
  // Over the mean of both sides, which unlike a logarithm stays finite for a new function.
  const double expected = factor * pair_.base.amount;
  const double difference = 2 * (pair_.next.amount - expected) / (pair_.next.amount + expected);
  const Noise noise = Noise{std::pow(difference / score, 2)} + further_;
  if (!(std::abs(difference) > noise.Margin(alpha))) return Verdict::kUnclear;
  return difference > 0 ? Verdict::kMore : Verdict::kLess;
}

double Contrast::Detectable(double alpha) const {
  if (!measurable() || pair_.base.amount <= 0) return kUnknown;
  constexpr double kFourInFive = 0.842;  // Standard errors.
  const Noise noise = Noise{NullSampling()} + further_;
  // The square root of a count has a steady variance, so this holds for large growth too.
  const double reach = noise.Margin(alpha) + kFourInFive * std::sqrt(noise.variance);
  return std::pow(1 + reach / 2, 2) * tolerance_.max - 1;
}

}  // namespace pilotlight
