#pragma once

#include <map>
#include <memory>
#include <random>
#include <tuple>
#include <vector>

#include "runtimes/poll.h"

namespace pilotlight {

// Adds up, over a batch's polls of one process, the samples whose exact times matter to nobody:
// gauges, and tasks at rest. They are most of what polls give, and each costs the store a row.
class SampleMerger {
 public:
  static bool Merges(const PolledSample& sample);

  // Each poll that may add to it says which time it stands for.
  void BeginPoll(Instant since, Instant now);
  void Add(PolledSample sample);

  // The time that those polls covered. It is empty if there were none.
  Instant since() const { return since_; }
  Instant until() const { return until_; }
  // Each stands for all that time.
  std::vector<PolledSample> Take();

 private:
  using Key = std::tuple<std::string_view, std::shared_ptr<const PolledStack>,
                         decltype(PolledSample::labels), int>;

  std::map<Key, Value> totals_;  // A gauge's is its integral over nanoseconds.
  Instant since_;
  Instant until_;
  Duration elapsed_{};
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace pilotlight
