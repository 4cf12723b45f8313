#pragma once

#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtimes/go/labels.h"
#include "runtimes/go/lock_use.h"
#include "runtimes/go/wait_place.h"
#include "runtimes/poll.h"

namespace pilotlight::go {

// What was made of a goroutine's stack. It holds for as long as the goroutine does not run.
struct Sighting {
  std::uint64_t fingerprint = 0;
  Instant since;
  GoroutineStack stack;
  std::shared_ptr<const PolledStack> reported;  // The same pointer for the same frames and labels.
  WaitPlace place;                              // The rest is only for one that is parked.
  std::string peer;
  Mutex awaited;                            // Also for one that has been woken, and has yet to run.
  mutable std::uint64_t does_not_hold = 0;  // The last mutex that it was cleared of.
};

// Reads goroutines' stacks, and works out what they wait for.
class StackReader {
 public:
  StackReader(const Program& program, const ProcessMemory& memory, GoroutineList& list,
              Functions& functions, CodeReader& code, Labels& labels)
      : program_(program),
        memory_(memory),
        list_(list),
        functions_(functions),
        code_(code),
        labels_(labels),
        walker_(memory, functions),
        reader_(memory) {}

  // One for each. It is null for a goroutine that has no frames, or that ran while it was read.
  // That of a running goroutine has only `stack`, from StackWalker::Descend.
  std::vector<std::shared_ptr<const Sighting>> Read(std::span<const Goroutine> goroutines,
                                                    Poll& poll);

  // A stack of just the function that a goroutine was started with.
  std::shared_ptr<const PolledStack> EntryOf(const Goroutine& goroutine);
  std::shared_ptr<const PolledStack> Share(std::span<const GoroutineStack::Frame> frames, Cut cut);

  std::size_t CacheBytes() const { return bytes_ + walker_.CacheBytes(); }
  void DropCaches();

 private:
  struct KnownStack {
    std::shared_ptr<const PolledStack> stack;
    std::optional<WaitPlace> place;
  };

  KnownStack& Know(std::span<const GoroutineStack::Frame> frames, Cut cut,
                   decltype(PolledStack::labels) labels = {});
  void FindSubject(Sighting& sighting, Poll& poll);

  const Program& program_;
  const ProcessMemory& memory_;
  GoroutineList& list_;
  Functions& functions_;
  CodeReader& code_;
  Labels& labels_;
  StackWalker walker_;
  ScatteredReader reader_;
  std::unordered_map<std::uint64_t, KnownStack> known_;  // By hash.
  std::size_t bytes_ = 0;
};

}  // namespace pilotlight::go
