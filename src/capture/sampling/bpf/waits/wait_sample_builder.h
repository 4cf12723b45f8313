#pragma once

#include <unordered_map>
#include <vector>

#include "capture/model/events.h"
#include "capture/sampling/bpf/programs/shared.h"

namespace pilotlight {

// Turns the kernel's records of waits into samples of offcpu, runqueue, lock and lock_blame.
// Any wait on a futex that may be a lock is reported as one; WaitLabeler drops those that are not.
class WaitSampleBuilder {
 public:
  struct Types {
    bool offcpu = false;
    bool runqueue = false;
    bool lock = false;
    bool blame = false;
  };

  explicit WaitSampleBuilder(Types types) : types_(types) {}

  // A thread released the lock that `waiter_tid` sleeps on.
  void AddHolder(int waiter_tid, RawSample holder);

  // `sample` has the waiter's stack. Unless `ended`, the wait goes on after the record's time.
  void AddWait(const WaitDetails& details, std::uint64_t weight, bool ended,
               const RawSample& sample, std::vector<RawSample>& samples);

  // Gives up on the holders of waits that began before `time`.
  void BlameUnknownHolder(Instant time, std::vector<RawSample>& samples);

 private:
  using Unblamed = std::unordered_map<int, std::vector<RawSample>>;

  void Blame(const std::vector<RawSample>& waits, const RawSample* holder,
             std::vector<RawSample>& samples) const;

  Types types_;
  std::unordered_map<int, Instant> began_;  // Of the waits that are going on, by thread.

  std::unordered_map<int, RawSample> holders_;  // By the waiter's thread.
  Unblamed unblamed_;                           // Likewise.
  Unblamed retried_;  // Those with kWaitRetried, which waits for other locks may come between.
};

}  // namespace pilotlight
