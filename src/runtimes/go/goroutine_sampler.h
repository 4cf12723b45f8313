#pragma once

#include <map>
#include <memory>
#include <vector>

#include "runtimes/go/stack_reader.h"

namespace pilotlight::go {

// Outside a job, a goroutine that has done nothing for so long is at rest, or has leaked.
inline constexpr Duration kLongQuiet = 30s;

// A live goroutine that a poll looked at.
struct Look {
  Goroutine goroutine;
  std::shared_ptr<const Sighting> sighting;  // Set if it is parked, and stayed so while read.
  double one_in = 1;                         // How many it stands for.
  Duration quiet{};                          // It has not been seen to run for so long.
  std::optional<int> slot;     // If it is watched, a small number that is its own meanwhile.
  std::string_view long_wait;  // Any value for long_wait::kLabel.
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

  // From the next poll on, in place of any other. A deadlock shows only if its holders are watched.
  void WatchHolder(const Goroutine& goroutine);
  bool WatchesAll() const { return watched_.size() >= list_.size(); }

 private:
  struct Watched {
    std::uint64_t address = 0;
    int slot = 0;
    std::uint64_t fingerprint = 0;
    Instant last_active;
    bool is_in_long_wait = false;
    std::shared_ptr<const Sighting> sighting;
  };

  // When a goroutine was last seen to have run.
  struct Mark {
    std::uint32_t fingerprint : 8 = 0;  // A part of it, or zero before the first look.
    std::uint32_t has_run : 1 = 0;
    std::uint32_t second : 23 = 0;  // Of that, or of the first look. It wraps around.
  };

  // True if it has run since the last look.
  bool Note(const Goroutine& goroutine);
  void NoteQuiet(Look& look);
  void FillWatched();
  void WatchNewest(std::uint64_t size_before);
  // If there is room, or another has been quiet for `quiet`.
  void Watch(const Goroutine& goroutine, Duration quiet);
  void Update(Watched& known, Look& look) const;
  int FreeSlot() const;
  std::vector<Look> Choose();
  void ReadStacks(std::span<Look> looks, Poll& poll);
  void Scan();

  GoroutineList& list_;
  StackReader& stacks_;
  Instant now_;
  std::uint64_t scan_cursor_ = 0;
  bool is_full_ = false;                      // Of active ones, in this poll.
  std::map<std::uint64_t, Watched> watched_;  // By index.
  std::vector<Mark> marks_;                   // By index.
  std::uint64_t first_size_ = 0;              // Those after it have started since the first poll.
};

}  // namespace pilotlight::go
