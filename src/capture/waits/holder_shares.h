#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "capture/unwinding/attributed_sample.h"

namespace pilotlight {

// What a lock's holders were doing, from weighted samples of them.
class HolderShares {
 public:
  using Holder = std::shared_ptr<const AttributedSample>;

  void Add(const Holder& holder, double weight);
  // Adds those of `other`, scaled to this weight in all.
  void Add(const HolderShares& other, double weight);

  std::uint64_t count() const { return count_; }
  bool empty() const { return count_ == 0; }

  // Shares out time that was waited. Each part's variance also has the doubt of its share, unless
  // the time is of one wait, in which only one holder was ever seen.
  std::vector<std::pair<Holder, Value>> Split(const Value& waited, bool is_one_wait) const;

 private:
  struct Share {
    Holder holder;
    double weight = 0;
    double squares = 0;
    std::uint64_t count = 0;
  };

  std::map<std::pair<int, std::uint64_t>, Share> shares_;  // By thread and stack.
  double weight_ = 0;
  std::uint64_t count_ = 0;
};

}  // namespace pilotlight
