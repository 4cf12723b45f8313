#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <unordered_map>

#include "capture/model/events.h"
#include "capture/sampling/bpf/bpf_object.h"
#include "capture/sampling/bpf/programs/rust_locks.h"

namespace pilotlight {

// Runs the kernel's sweep over all threads (programs/sweep.h), and fetches the stacks of those that
// are still blocked. They are read from outside; no thread is stopped or woken.
class ThreadSweep {
 public:
  using Visit = std::function<void(const WaitDetails&, std::uint64_t weight, RawSample)>;

  ThreadSweep(BpfLink iterator, RustRwLocks& rust_rwlocks)
      : iterator_(std::move(iterator)), rust_rwlocks_(rust_rwlocks) {}

  void Run(const Visit& visit);

 private:
  struct Known {
    std::uint64_t process_key = 0;
    std::uint64_t switches = 0;
    std::shared_ptr<RawStack> stack;
    std::uint64_t rust_lock = 0;
    Instant read;
    Instant seen;
  };

  BpfLink iterator_;
  RustRwLocks& rust_rwlocks_;
  std::unordered_map<int, Known> stacks_;  // By thread, so that each wait is read once.
};

}  // namespace pilotlight
