#include "capture/waits/holder_shares.h"

#include <boost/container_hash/hash.hpp>
#include <cmath>

#include "capture/waits/stack_identity.h"

namespace pilotlight {

void HolderShares::Add(const Holder& holder, double weight) {
  if (weight <= 0) return;
  std::size_t hash = HashOfUserStack(*holder->raw.stack);
  boost::hash_combine(hash, holder->raw.stack->kernel);
  Share& share = shares_[{holder->raw.tid, hash}];
  share.holder = holder;
  share.weight += weight;
  share.squares += weight * weight;
  ++share.count;
  weight_ += weight;
  ++count_;
}

void HolderShares::Add(const HolderShares& other, double weight) {
  if (weight <= 0 || other.empty()) return;
  const double factor = weight / other.weight_;
  for (const auto& [key, added] : other.shares_) {
    Share& share = shares_[key];
    share.holder = added.holder;
    share.weight += factor * added.weight;
    share.squares += factor * factor * added.squares;
    share.count += added.count;
  }
  weight_ += weight;
  count_ += other.count_;
}

std::vector<std::pair<HolderShares::Holder, Value>> HolderShares::Split(const Value& waited,
                                                                        bool is_one_wait) const {
  std::vector<std::pair<Holder, Value>> parts;
  parts.reserve(shares_.size());
  if (is_one_wait && shares_.size() == 1) {
    parts.emplace_back(shares_.begin()->second.holder, waited);
    return parts;
  }
  const auto total = static_cast<double>(waited.sum);
  const double per_weight = total / weight_;
  double reached = 0;
  for (const auto& [key, share] : shares_) {
    // Rounded so that the parts add up exactly.
    const std::int64_t before = std::llround(reached * per_weight);
    reached += share.weight;
    const double variance =
        share.weight / weight_ * waited.variance + share.squares * per_weight * per_weight;
    parts.emplace_back(share.holder,
                       Value{std::llround(reached * per_weight) - before, share.count, variance});
  }
  return parts;
}

}  // namespace pilotlight
