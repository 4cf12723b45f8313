#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace pilotlight::pyroscope {

// A flame graph as Grafana takes it: for each depth its nodes from left to right, each as the gap
// before it, its total, its self value, and the position of its name. A diff has the first three
// for the left side and then for the right. What `max_nodes` cuts is summed into nodes "other".
struct FlameLevels {
  std::vector<std::string> names;
  std::vector<std::vector<std::int64_t>> levels;
  std::vector<std::int64_t> totals;  // Of each side.
  std::int64_t max_self = 0;

  // Zero `max_nodes` is the protocol's default, and less than that its most.
  static FlameLevels Of(const Profile& profile, std::int64_t max_nodes);
  static FlameLevels OfDiff(const Profile& left, const Profile& right, std::int64_t max_nodes);

  std::int64_t Total() const;
};

}  // namespace pilotlight::pyroscope
