#pragma once

#include <sched.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/time.h"
#include "unwind/walker.h"

namespace pilotlight {

// A child of ours that runs an instruction at a time. It is killed at the end of the scope.
class Tracee {
 public:
  // Stopped at the dynamic loader's first instruction. It has no environment and no output.
  explicit Tracee(std::vector<std::string> command);
  // A copy of this process, stopped just before it calls `body` and exits.
  explicit Tracee(const std::function<void()>& body);
  Tracee(const Tracee&) = delete;
  Tracee& operator=(const Tracee&) = delete;
  ~Tracee();

  // Each is false once the child has ended.
  bool Step();
  bool RunFor(Duration time);

  // Runs it past its start-up, however busy the machine is.
  void RunUntilBusyFor(Duration cpu_time);

  // The next step enters the signal's handler.
  void Signal(int number) { pending_signal_ = number; }

  int pid() const { return pid_; }
  const UnwindState& state() const { return state_; }
  // From the red zone to `top`.
  StackCopy CopyStack(RuntimeAddress top) const;

  // The calls that were seen to be made and have not ended, outermost first. They owe nothing to
  // unwind tables, so they can tell which of two unwinders is right.
  struct Call {
    std::uint64_t return_address;
    std::uint64_t sp;  // On entering the function.
  };
  std::span<const Call> calls() const { return calls_; }

 private:
  void Start(const std::function<void()>& child);
  // The signal that stopped the child, or zero if it has ended.
  int AwaitStop();
  void TrackCalls(const UnwindState& before);

  cpu_set_t allowed_cpus_{};
  int pid_ = 0;
  bool ended_ = false;
  int pending_signal_ = 0;
  UnwindState state_{};
  std::vector<Call> calls_;
};

}  // namespace pilotlight
