#include "capture/budget/governor.h"

#include <algorithm>

namespace pilotlight {
namespace {

constexpr double kSmallestShare = 1.0 / 256;
constexpr double kHeadroom = 0.9;
constexpr double kLargestRise = 2;
constexpr double kLargestFall = 8;
constexpr double kSteadyPartOfGrace = 0.5;
constexpr double kUnbearableLoad = 50;

}  // namespace

double Governor::Update(Duration spent, Duration available, Duration elapsed, Duration fixed) {
  if (available <= Duration::zero()) return share_;
  const double allowed = ToSeconds(available) * budget_;
  // 1 is the budget.
  const double load = ToSeconds(spent) / std::max(allowed - ToSeconds(fixed), allowed * reserved_);
  // A slight excess counts as a whole one, or it could last for many times the grace period.
  const double excess = load > 1 ? std::max(load - 1, 1.0) : load - 1;
  debt_seconds_ =
      std::clamp(debt_seconds_ + excess * ToSeconds(elapsed), 0.0, 2 * allowed_debt_seconds_);
  const double fitting = kHeadroom / std::max(load, 1e-9);
  excess_seconds_ = load > 1 ? excess_seconds_ + ToSeconds(elapsed) : 0;
  const bool is_steady =
      excess_seconds_ >= kSteadyPartOfGrace * allowed_debt_seconds_ || load > kUnbearableLoad;
  if (load > 1 && ((debt_seconds_ > allowed_debt_seconds_ && is_steady) || share_ < 1)) {
    share_ *= std::max(fitting, 1 / kLargestFall);
  } else if (fitting > 1) {
    share_ *= std::min(fitting, kLargestRise);
  }
  return share_ = std::clamp(share_, kSmallestShare, 1.0);
}

bool Governor::AllowBurst(Duration elapsed) {
  if (debt_seconds_ + ToSeconds(elapsed) > allowed_debt_seconds_) return false;
  debt_seconds_ += ToSeconds(elapsed);
  return true;
}

}  // namespace pilotlight
