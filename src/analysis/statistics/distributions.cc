#include "analysis/statistics/distributions.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <numbers>

namespace pilotlight {
namespace {

namespace policies = boost::math::policies;

// Files can hold any numbers; what makes no sense must give NaN or infinity, not an exception.
using Policy = policies::policy<policies::domain_error<policies::ignore_error>,
                                policies::pole_error<policies::ignore_error>,
                                policies::overflow_error<policies::ignore_error>,
                                policies::evaluation_error<policies::ignore_error>,
                                policies::rounding_error<policies::ignore_error>,
                                policies::promote_double<false>, policies::digits10<8>>;

}  // namespace

double CriticalValue(double alpha, double degrees) {
  if (!(degrees < 1000)) return std::numbers::sqrt2 * boost::math::erfc_inv(alpha, Policy());
  const boost::math::students_t_distribution<double, Policy> student(std::max(degrees, 1.0));
  return quantile(complement(student, alpha / 2));
}

double PoissonTail(double count, double mean) {
  if (!(count > 0)) return 1;
  return mean > 0 ? boost::math::gamma_p(count, mean, Policy()) : 0;
}

}  // namespace pilotlight
