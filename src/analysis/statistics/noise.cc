#include "analysis/statistics/noise.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pilotlight {
namespace {

double Square(double number) { return number * number; }
double Sum(std::span<const double> parts) { return std::reduce(parts.begin(), parts.end()); }

}  // namespace

Noise operator+(const Noise& left, const Noise& right) {
  const double variance = left.variance + right.variance;
  const double doubt =
      Square(left.variance) / left.degrees + Square(right.variance) / right.degrees;
  return {variance, doubt > 0 ? Square(variance) / doubt : kKnownExactly};
}

double Noise::Margin(double alpha) const {
  return CriticalValue(alpha, degrees) * std::sqrt(variance);
}

Noise ScatterBetween(std::span<const double> parts) {
  if (parts.size() < 2) return {};
  const auto count = static_cast<double>(parts.size());
  const double mean = Sum(parts) / count;
  double squares = 0;
  for (const double part : parts) squares += Square(part - mean);
  return {squares * count / (count - 1), count - 1};
}

Noise ScatterOverTime(std::span<const double> parts) {
  if (parts.size() < 4) return {};
  // Longer stretches hold longer bursts whole, but there are fewer of them to compare.
  constexpr std::size_t kStretches = 12;
  const std::size_t length = std::max<std::size_t>(1, (parts.size() + kStretches / 2) / kStretches);
  const std::size_t pairs = parts.size() - 2 * length + 1;
  double squares = 0;
  for (std::size_t at = 0; at < pairs; ++at) {
    squares += Square(Sum(parts.subspan(at, length)) - Sum(parts.subspan(at + length, length)));
  }
  const auto count = static_cast<double>(parts.size());
  const double stretches = count / static_cast<double>(length);
  // Each pair is worth a degree of freedom, less for overlapping with its neighbours.
  const double overlap = 4 * Square(length) / (4 * Square(length) + 5);
  return {squares / static_cast<double>(2 * pairs) * stretches, (1.5 * stretches - 2) * overlap};
}

Noise Widen(double known_variance, const Noise& observed) {
  const double excess = observed.variance - known_variance;
  if (!(excess > 0)) return {known_variance};
  return Noise{known_variance} + Noise{excess, observed.degrees};
}

}  // namespace pilotlight
