#pragma once

#include <map>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "capture/waits/blame_ledger.h"
#include "capture/waits/thread_table.h"
#include "capture/waits/wait_stacks.h"

namespace pilotlight {

// At each look, asks the locks that threads wait for who holds them, and samples those threads.
class HolderSampler {
 public:
  HolderSampler(ThreadReader& reader, const ThreadTable& threads, WaitStacks& stacks,
                BlameLedger& ledger)
      : reader_(reader), threads_(threads), stacks_(stacks), ledger_(ledger) {}

  struct Outcome {
    bool any_waiters = false;
    bool needs_releases = false;  // Of a lock that does not say who holds it.
  };
  // `blocked` are the threads whose futexes may be locks.
  Outcome Sample(std::span<const ThreadLook* const> blocked, Instant now);

  // A sample that ThreadReader::SampleRunning has caused.
  void AddRunning(const AttributedSample& sample);

 private:
  struct Waiters {
    LockId lock;
    std::vector<const ThreadLook*> threads;
    int young = 0;
    Duration longest{};
  };
  struct Request {
    int tid;
    Instant from, to;
    HolderSighting sighting;
  };
  using Ask = std::function<std::optional<LockHolder>()>;

  std::vector<Waiters> GroupByLock(std::span<const ThreadLook* const> blocked, Instant now) const;
  // False if the lock records no owner.
  bool SampleNative(const Waiters& waiters);
  bool SampleRuntime(const Waiters& waiters);
  bool SampleHolder(const ThreadLook& waiter, const Ask& ask, HolderSighting sighting);
  void ReadLikelyHolder(const Waiters& waiters);
  SharedSample OwnStack(const ThreadLook& waiter);

  ThreadReader& reader_;
  const ThreadTable& threads_;
  WaitStacks& stacks_;
  BlameLedger& ledger_;
  std::vector<Request> requests_;
  int reads_left_ = 0;
  std::mt19937_64 random_{std::random_device()()};
};

}  // namespace pilotlight
