#include "analysis/statistics/intervals.h"

#include <algorithm>
#include <cmath>

namespace pilotlight {

double ResidualVariance(const Value& part, const Value& whole) {
  const double share = static_cast<double>(part.sum) / static_cast<double>(whole.sum);
  const double rest = std::max(whole.variance - part.variance, 0.0);
  return (1 - share) * (1 - share) * part.variance + share * share * rest;
}

Estimate EstimateShare(const Value& part, const Value& whole, const Noise& scatter, double alpha) {
  if (whole.sum == 0) return {};
  const auto total = static_cast<double>(whole.sum);
  const double share = static_cast<double>(part.sum) / total;
  // A foreign file can hold differences, whose negative values have no model of error.
  if (!whole.has_counts() || total < 0 || share < 0 || share > 1) return {share};

  const bool extreme = share == 0 || share == 1;
  const Noise noise =
      extreme ? Noise{whole.variance} : Widen(ResidualVariance(part, whole), scatter);
  const double per_sample = noise.variance / (total * total * (extreme ? 1 : share * (1 - share)));
  const double reach = std::pow(CriticalValue(alpha, noise.degrees), 2) * per_sample;
  const double centre = (share + reach / 2) / (1 + reach);
  const double margin = std::sqrt(reach * (share * (1 - share) + reach / 4)) / (1 + reach);
  return {share, share == 0 ? 0 : std::clamp(centre - margin, 0.0, share),
          share == 1 ? 1 : std::clamp(centre + margin, share, 1.0)};
}

Estimate EstimateAmount(const Value& value, double typical_weight) {
  const auto sum = static_cast<double>(value.sum);
  if (!value.has_counts() || sum < 0) return {sum};
  const double reach =
      std::pow(CriticalValue(kAlpha), 2) * (sum > 0 ? WeightOf(value) : typical_weight);
  const double margin = std::sqrt(reach * (sum + reach / 4));
  return {sum, std::max(sum + reach / 2 - margin, 0.0), sum + reach / 2 + margin};
}

double WeightOf(const Value& value) {
  return value.sum > 0 ? value.variance / static_cast<double>(value.sum) : 0;
}

}  // namespace pilotlight
