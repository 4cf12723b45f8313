#pragma once

#include <functional>
#include <memory>
#include <random>
#include <vector>

#include "capture/options.h"
#include "capture/process/target_tracker.h"
#include "capture/sampling/bpf/waits/wait_source.h"
#include "capture/waits/holder_sampler.h"
#include "capture/waits/hook_policy.h"
#include "capture/waits/wait_reporter.h"

namespace pilotlight {

// Looks at the target's threads at random moments, several times a second. That finds who holds
// the locks that are waited for, and where the scheduler's hooks cost too much, the waits too.
class WaitTracker {
 public:
  // `catch_up` brings the table of processes up to date.
  WaitTracker(const CaptureOptions& options, WaitSource& source, const TargetTracker& targets,
              const ProcessTable& processes, Unwinder& unwinder, std::function<void()> catch_up);

  // Returns when it is next due.
  Instant Maintain(Instant now);

  // Reads fewer stacks, and looks less often, though still within any stall of a second.
  void SetPace(double pace) { pace_ = pace; }

  // Takes every sample that leaves the unwinder. True if it is ours, and none for the batch.
  bool Absorb(const AttributedSample& sample);

  // At the end of a batch: adds the waits so far to the unwinder.
  void Flush(Instant now, bool is_last);
  // Once the unwinder has passed those on: adds their blame to it.
  void Blame(Instant now, bool is_last);

 private:
  void Look();
  void ReadStacks(Instant now);
  bool AnyYoungLockWait(Instant now) const;
  Duration DrawGap();

  WaitSource& source_;
  ThreadReader& reader_;
  const TargetTracker& targets_;
  Unwinder& unwinder_;
  std::function<void()> catch_up_;
  bool has_budget_;
  int cpus_;
  double cpu_share_;  // Of one CPU, for looks.
  double pace_ = 1;

  HookPolicy policy_;
  ThreadTable threads_;
  WaitEstimator estimator_;
  WaitStacks stacks_;
  WaitReporter reporter_;
  BlameLedger ledger_;
  HolderSampler holders_;

  std::vector<const ThreadLook*> readable_;  // Of the latest look, as are the next two.
  std::vector<const ThreadLook*> lock_waiters_;
  std::vector<WatchedThread> watched_;
  std::vector<StateSample> states_;
  bool any_waiters_ = true;
  std::uint64_t lock_waits_ = 0;
  Instant followed_since_ = Monotonic::now();
  Instant next_look_;
  Instant releases_until_;
  double scan_seconds_ = 0;  // What a look lately cost before it read any stack, and in all.
  double look_seconds_ = 0;
  std::mt19937_64 random_{std::random_device()()};
};

}  // namespace pilotlight
