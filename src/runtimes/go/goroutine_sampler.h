#pragma once

#include <map>
#include <memory>
#include <vector>

#include "runtimes/go/stack_reader.h"

namespace pilotlight::go {

// A live goroutine that a poll looked at.
struct Look {
  Goroutine goroutine;
  std::shared_ptr<const Sighting> sighting;  // Set if it is parked, and stayed so while read.
  double one_in = 1;                         // How many it stands for.
};

// Chooses the goroutines that a poll looks at, so that the cost does not follow their number.
//
// A few are watched: each poll looks at them, and reads the stacks of those that have run. The rest
// are sampled. Any such split gives right totals, but watching those that do the work keeps them
// from being lost among many that rest. A scan that goes slowly round the list finds them.
class GoroutineSampler {
 public:
  GoroutineSampler(GoroutineList& list, StackReader& stacks) : list_(list), stacks_(stacks) {}

  // Nothing if the goroutines make no sense.
  std::optional<std::vector<Look>> Sample(Poll& poll);

  // From the next poll on, if there is room, or another has been quiet.
  void Watch(const Goroutine& goroutine);
  bool WatchesAll() const { return watched_.size() >= list_.size(); }

 private:
  struct Watched {
    std::uint64_t address = 0;
    std::uint64_t fingerprint = 0;
    Instant last_active;
    std::shared_ptr<const Sighting> sighting;
  };

  void FillWatched();
  std::vector<Look> Choose();
  void ReadStacks(std::span<Look> looks, Poll& poll);
  void Scan();

  GoroutineList& list_;
  StackReader& stacks_;
  Instant now_;
  bool is_full_ = false;                      // Of active ones, in this poll.
  std::map<std::uint64_t, Watched> watched_;  // By index.
  std::vector<std::uint8_t> marks_;  // By index: a part of the fingerprint at the last scan.
};

}  // namespace pilotlight::go
