#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtimes/go/goroutine_sampler.h"

namespace pilotlight::go {

struct Holder {
  std::shared_ptr<const PolledStack> stack;  // Null if it is not known who holds the mutex.
  double share = 1;                          // Of the blame; readers have a part each.
  std::optional<int> slot;                   // As in Look, if the holder is itself in a long wait.
};

// Finds who holds mutexes (lock_use.h) during one poll, first among the goroutines that it saw.
class HolderFinder {
 public:
  struct Readers {
    const ProcessMemory& memory;
    GoroutineList& list;
    StackReader& stacks;
    GoroutineSampler& sampler;
    CodeReader& code;
    std::uint64_t& cursor;  // Where in the list the last search ended.
  };

  HolderFinder(const Readers& readers, std::span<const Look> looks, Poll& poll)
      : readers_(readers), suspects_(looks.begin(), looks.end()), poll_(poll) {}

  // Empty while it is passing from one goroutine to another, and so has no holder.
  std::vector<Holder> HoldersOf(const Mutex& mutex);

 private:
  enum class Search { kParked, kAllSeen, kMore };

  struct Claim {
    const Look* suspect = nullptr;
    LockUse use = LockUse::kNone;
    std::vector<GoroutineStack::Frame> frames;  // If it runs: those that are certain.
  };

  void Widen(Search search);
  void ReadSuspects(std::span<const Look> added);
  Claim ClaimOf(const Look& suspect, const Mutex& mutex);
  std::vector<Claim> Claims(const Mutex& mutex, bool of_running);
  std::vector<Claim> LoopingClaims(const Mutex& mutex) const;
  std::vector<Holder> Blame(std::span<const Claim> claims);

  Readers readers_;
  std::vector<Look> suspects_;
  Search searched_ = Search::kParked;
  Poll& poll_;
};

}  // namespace pilotlight::go
