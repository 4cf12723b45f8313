#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <optional>
#include <string_view>
#include <vector>

#include "profile/frame.h"
#include "runtimes/go/functions.h"
#include "runtimes/go/goroutine_list.h"

namespace pilotlight::go {

// A copy of a goroutine's stack, and the frames in it.
struct GoroutineStack {
  struct Frame {
    RuntimeAddress call;  // One byte before where it resumes.
    std::uint64_t sp = 0;
  };

  std::vector<Frame> frames;  // Innermost first.
  Cut cut = Cut::kWhole;
  StackCopy copy;
  // From Descend: the function that the innermost frame called last, if that is known. Its `call`
  // is its entry.
  std::optional<Frame> callee;

  // The first argument of a function that still needs it, which Go keeps in the caller's frame.
  std::optional<std::uint64_t> FirstArgument(std::size_t frame) const;
};

// Unwinds goroutines by the tables that capture has for threads.
class StackWalker {
 public:
  StackWalker(const ProcessMemory& memory, Functions& functions)
      : memory_(memory), functions_(functions) {}

  // What Walk needs a copy of. Empty if the goroutine has no frames, or its bounds make no sense.
  static ProcessMemory::Range RangeOf(const Goroutine& goroutine);

  // For one that is not running.
  GoroutineStack Walk(const Goroutine& goroutine, std::string_view bytes, const Space& space);

  // A running goroutine's registers are out of reach, so this goes from the root inwards, through
  // the last call that each function made. The innermost of those calls may have returned since.
  // It knows only x86-64's frames.
  GoroutineStack Descend(const Goroutine& goroutine, std::string_view bytes, const Space& space);

  std::size_t CacheBytes() const { return rules_.size() * 64; }
  void DropCaches() { rules_ = {}; }

 private:
  RuleAnswer RuleAt(RuntimeAddress address, const Space& space);
  std::optional<std::uint64_t> CalleeBefore(std::uint64_t return_address) const;

  const ProcessMemory& memory_;
  Functions& functions_;
  boost::unordered_flat_map<std::uint64_t, UnwindRule> rules_;
};

}  // namespace pilotlight::go
