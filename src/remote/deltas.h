#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "profile/batch.h"

namespace pilotlight {

// Turns the successive totals of one kind of profile, counted from a process's start, into what was
// added between them. Snapshots pass unchanged.
class Deltas {
 public:
  // Replaces the batch's sums by their growth since the last call, spread over that time. The first
  // call only sets the baseline: what came before it may have been sent by an earlier run. If any
  // total has shrunk, the process has restarted, and all that it has counted is new.
  void Apply(Batch& batch, Time now);

 private:
  using Key = std::tuple<std::string, StackId, LabelSetId>;  // With ids in `dictionary_`.
  using Totals = std::map<Key, Int128>;

  Totals Sum(const Batch& batch);

  Dictionary dictionary_;
  Totals previous_;
  std::optional<Time> previous_time_;
};

}  // namespace pilotlight
