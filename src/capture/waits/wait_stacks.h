#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "capture/sampling/bpf/waits/thread_reader.h"
#include "capture/unwinding/unwinder.h"
#include "capture/waits/wait_estimator.h"

namespace pilotlight {

using SharedSample = std::shared_ptr<const AttributedSample>;

// The stacks that were read from threads while they were off the CPU. Reading one costs as much as
// a hundred samples of a thread's state, so a wait whose own was not read takes those of its site.
class WaitStacks {
 public:
  // The type of these samples on their way through the unwinder.
  static constexpr std::string_view kType = "[read]";

  // A need from which there would be no stack to report.
  static constexpr double kUrgent = 25000;

  struct Site {
    SharedSample latest;
    std::vector<SharedSample> recent;  // Of short waits and long ones, in no order.
    std::uint64_t hash = 0;
    int reads = 0;
    bool varies = false;    // Not all of its stacks were the same.
    bool has_lock = false;  // Some were waiting for one.
  };

  explicit WaitStacks(Unwinder& unwinder) : unwinder_(unwinder) {}

  // Unwinds it at once, while what a runtime keeps off the stack is still there.
  SharedSample Add(ThreadReading reading);
  // Takes note of those that had to wait for an unwind table.
  void CatchUp();

  // Null unless the stack of this very wait has been read.
  SharedSample Own(const ThreadLook& look) const;
  const Site* SiteOf(const ThreadLook& look) const;
  // How much reading the stack now would add. Zero for nothing.
  double Need(const ThreadLook& look, Instant now) const;

  // The stacks that are equally likely to be the estimate's. `is_sure` unless there may be others.
  struct Found {
    std::vector<SharedSample> stacks;
    bool is_sure = false;
  };
  Found Find(const WaitEstimate& estimate) const;

  void EndBatch(Instant now);

 private:
  struct Read {
    std::uint64_t site = 0;
    std::uint32_t switches = 0;
    SharedSample sample;
  };
  struct Thread {
    std::uint64_t process_key = 0;
    std::vector<Read> reads;  // Oldest first.
    mutable Instant used;
  };

  const Thread* ThreadOf(int tid, std::uint64_t process_key) const;
  const Site* SiteAt(std::uint64_t process_key, std::uint64_t site) const;
  Found FindAt(const WaitEstimate& estimate, std::uint64_t key) const;
  void Learn(std::uint64_t process_key, std::uint64_t key, const SharedSample& sample);

  Unwinder& unwinder_;
  boost::unordered_flat_map<int, Thread> threads_;
  struct SiteEntry {
    Site site;
    mutable Instant used;
  };
  boost::unordered_flat_map<std::pair<std::uint64_t, std::uint64_t>, SiteEntry> sites_;
  std::vector<std::pair<std::uint64_t, SharedSample>> unfinished_;  // With their sites.
  Instant batch_start_ = Monotonic::now();
};

}  // namespace pilotlight
