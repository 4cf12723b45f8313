#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "capture/events.h"
#include "capture/perf/event_counters.h"
#include "profile/type.h"

namespace pilotlight {

class KernelTables;
struct HeapUser;

// One way to get samples from the kernel: BPF programs, or plain perf events.
class Sampler {
 public:
  virtual ~Sampler() = default;

  // What it collects, the readers' default first.
  virtual std::vector<ProfileType> types() const = 0;

  // These become readable when Drain should not wait for its usual turn.
  virtual std::vector<int> descriptors() const = 0;

  // Adds the samples taken since the last call, in no particular order.
  virtual void Drain(std::vector<RawSample>& samples) = 0;

  // Adds what is under way and has not been reported up to `now`, such as a long wait.
  virtual void Flush(Instant now, std::vector<RawSample>& samples) = 0;

  // As Flush, for the last time.
  virtual void Conclude(Instant now, std::vector<RawSample>& samples) { Flush(now, samples); }

  // Does what has to be done on a schedule, and returns when it is next due.
  virtual Instant Maintain(Instant now) = 0;

  // Starts to sample a process that joined the target by other means than fork.
  virtual Result<> Follow(int pid) = 0;

  // Starts to sample on a CPU that has come online, or come back.
  virtual Result<> AddCpu(int cpu) = 0;

  // Starts to report the allocations of a process that has libpilotlight-heap.so.
  virtual Result<> WatchHeap(const HeapUser& /*user*/) { return {}; }

  // BPF filters by target in the kernel. Without it, the caller drops what is not the target's.
  virtual bool uses_bpf() const = 0;

  // Samples at this share of the rate asked for, with weights that keep totals right.
  virtual void SetRate(double share) = 0;

  // Follows switches for this share of the batch that begins at `start`, and returns the share
  // that it will really be.
  virtual double WatchSwitches(Instant /*start*/, double /*share*/) { return 1; }

  // Takes no more samples. Those taken can still be drained.
  virtual void Stop() = 0;

  // Since the last call, by type.
  virtual std::map<std::string, std::uint64_t> TakeLost() = 0;

  // The target's totals so far, of the events that it can count more cheaply than perf can.
  virtual std::vector<Count> ReadCounts() { return {}; }

  // Time that our BPF programs have spent so far in taking samples.
  virtual Duration kernel_time() const = 0;
  // And in following switches, which sampling less does not shorten.
  virtual Duration hook_time() const { return {}; }
  // What it costs to detach those hooks once and to attach them again.
  virtual Duration pause_cost() const { return {}; }

  // Tells the kernel's readers of runtimes about a process, or with null, has them forget it.
  virtual void PublishRuntimes(std::uint64_t /*space_key*/, const RuntimeLayouts* /*layouts*/) {}

  // Null if no stack is walked in the kernel.
  virtual KernelTables* tables() = 0;
};

}  // namespace pilotlight
