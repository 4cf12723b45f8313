#pragma once

#include <limits>

namespace pilotlight {

// The degrees of freedom of a variance that is known, not estimated.
inline constexpr double kKnownExactly = std::numeric_limits<double>::infinity();

// How many standard errors an estimate strays, either way, with probability `alpha`: Student's t.
double CriticalValue(double alpha, double degrees = kKnownExactly);

// The chance that a Poisson count with this mean is at least `count`, which may be fractional.
double PoissonTail(double count, double mean);

}  // namespace pilotlight
