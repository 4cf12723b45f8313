#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "profile/frame.h"
#include "runtimes/managed_stack.h"
#include "unwind/walker.h"

namespace pilotlight {

// The user-space part of a sampled stack, while it is unwound and runtimes add their frames.
struct UserStack {
  struct Blocked {
    int tid = 0;
    std::uint64_t switches = 0;  // Its count of context switches, which changes if it wakes.
    bool is_preempted = false;   // So that being runnable is no sign that it has run.
  };
  // The registers and stack memory from which user space is to go on unwinding.
  struct Unfinished {
    UnwindState state;
    StackCopy copy;
    std::optional<Blocked> blocked;  // If it was read from a thread that had not woken yet.
    // Those that user space has unwound, each with its depth, if the process has a runtime.
    std::vector<std::pair<std::size_t, TablelessFrame>> tableless_frames;
  };

  std::vector<RuntimeAddress> user;  // The native frames, innermost first.
  Cut cut = Cut::kWhole;
  std::unique_ptr<Unfinished> rest;       // Null once unwinding has ended.
  std::unique_ptr<ManagedStack> managed;  // Null in a process without a runtime.
};

}  // namespace pilotlight
