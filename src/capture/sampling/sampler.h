#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "capture/model/events.h"
#include "profile/type.h"

namespace pilotlight {

class BpfObject;

// One kind of event that the kernel samples: the clock, page faults, waits, disk I/O, allocations.
class EventSource {
 public:
  explicit EventSource(std::vector<ProfileType> types) : types_(std::move(types)) {}
  virtual ~EventSource() = default;

  const std::vector<ProfileType>& types() const { return types_; }

  // Samples at this share of the rate asked for, with weights that keep totals right.
  virtual void SetRate(double /*share*/) {}
  // For a CPU that has come online, or come back.
  virtual Result<> AddCpu(int /*cpu*/) { return {}; }
  // Does its periodic work, and returns when that is next due.
  virtual Instant Maintain(Instant /*now*/) { return Instant::max(); }
  // At the end of a batch: adds what is under way, such as a long wait.
  virtual void Flush(Instant /*now*/, std::vector<RawSample>& /*samples*/) {}
  // Adds what is under way for the last time, and takes no more samples.
  virtual void Stop(std::vector<RawSample>& /*samples*/) {}

 private:
  std::vector<ProfileType> types_;
};

using CountsByType = std::map<std::string, std::uint64_t>;

// Where samples arrive from the kernel: the ring that all BPF programs share, or a perf event's.
class SampleBuffer {
 public:
  virtual ~SampleBuffer() = default;

  // These become readable when Drain should not wait for its usual turn.
  virtual std::vector<int> descriptors() const = 0;
  // Adds the samples taken since the last call, in no particular order.
  virtual void Drain(std::vector<RawSample>& samples) = 0;
  // Adds those that found no room since the last call.
  virtual void TakeLost(CountsByType& lost) = 0;
  // Admits a process that joined the target by other means than fork.
  virtual Result<> Follow(int /*pid*/) { return {}; }
  // Time that our BPF programs have spent so far in filling it.
  virtual Duration kernel_time() const { return {}; }
};

// All the sources and buffers of a capture. Its methods pass each call on to all of them.
struct Sampler {
  // The source that also has this interface, such as WaitSource or HeapSource. Null if none does.
  template <class Interface>
  Interface* Find() const {
    for (const auto& source : sources) {
      if (auto* found = dynamic_cast<Interface*>(source.get())) return found;
    }
    return nullptr;
  }

  std::vector<ProfileType> types() const;
  void SetRate(double share) const;
  Result<> AddCpu(int cpu) const;
  Instant Maintain(Instant now) const;
  void Flush(Instant now, std::vector<RawSample>& samples) const;
  void Stop(std::vector<RawSample>& samples) const;

  std::vector<int> descriptors() const;
  void Drain(std::vector<RawSample>& samples) const;
  CountsByType TakeLost() const;
  Result<> Follow(int pid) const;
  Duration kernel_time() const;

  // A perf event is in both. The BPF ring owns the maps, so it has to outlive the sources.
  std::vector<std::shared_ptr<SampleBuffer>> buffers;
  std::vector<std::shared_ptr<EventSource>> sources;
  // Null without BPF. The kernel then neither unwinds nor filters by target.
  BpfObject* bpf = nullptr;
};

}  // namespace pilotlight
