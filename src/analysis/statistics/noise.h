#pragma once

#include <span>

#include "analysis/statistics/distributions.h"

namespace pilotlight {

// The variance of an estimate, and how well that variance is itself known.
struct Noise {
  double variance = 0;
  double degrees = kKnownExactly;

  Noise Times(double factor) const { return {variance * factor * factor, degrees}; }
  // Of a sum of independent estimates, with Satterthwaite's degrees of freedom.
  friend Noise operator+(const Noise& left, const Noise& right);
  // Half the width of the interval that misses with probability `alpha`.
  double Margin(double alpha) const;
};

// These estimate the variance of the sum of `parts` from their scatter. With too few parts to
// tell, it is zero.

// For parts that could be in any order: recordings, hosts.
Noise ScatterBetween(std::span<const double> parts);
// For consecutive blocks of time. It compares each stretch with the next (the Allan variance), so
// bursts count in full, while a trend or a program's few phases count little.
Noise ScatterOverTime(std::span<const double> parts);

// A known variance, such as sampling's, plus as much as the `observed` scatter exceeds it. It never
// narrows: data that happens to look calm is no surer than its samples allow.
Noise Widen(double known_variance, const Noise& observed);

}  // namespace pilotlight
