#pragma once

#include "analysis/estimate.h"
#include "analysis/statistics/noise.h"
#include "profile/value.h"

namespace pilotlight {

// How often an Estimate's interval may miss.
inline constexpr double kAlpha = 0.05;

// The sampling variance of `part - share × whole`, which is `whole²` times that of the share.
double ResidualVariance(const Value& part, const Value& whole);

// Wilson's interval, at the number of equal, independent samples that would be as noisy.
// `scatter` is the observed variance of `part - share × whole`. No interval without counts.
Estimate EstimateShare(const Value& part, const Value& whole, const Noise& scatter = {},
                       double alpha = kAlpha);

// The score interval of a weighted count, in the unit of its sum. An amount without samples needs
// `typical_weight`: the WeightOf the whole that it is a part of.
Estimate EstimateAmount(const Value& value, double typical_weight = 0);

// What one more sample would add, as far as variance goes. Zero for exact values.
double WeightOf(const Value& value);

}  // namespace pilotlight
