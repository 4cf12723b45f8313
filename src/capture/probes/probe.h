#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "capture/bpf/shared.h"
#include "capture/events.h"
#include "capture/options.h"
#include "capture/perf/event_counters.h"
#include "capture/probes/bpf_object.h"
#include "capture/type_plan.h"

namespace pilotlight {

struct HeapUser;

// One family of BPF programs, and how their records become samples.
class Probe {
 public:
  virtual ~Probe() = default;

  virtual std::vector<ProfileType> types() const = 0;
  // The kinds of record that its programs send, each with the type that losing one counts against.
  virtual std::vector<std::pair<SampleKind, std::string_view>> kinds() const = 0;

  // Before the object is loaded: enables the programs. An error means that the kernel lacks
  // something they need.
  virtual Result<> Prepare(BpfObject& object, Settings& settings) = 0;
  // After it is loaded. `tuning` is shared with the programs. Destroying the probe detaches them.
  virtual Result<> Attach(BpfObject& object, Tuning& tuning) = 0;
  virtual void Detach() = 0;

  // `sample` has all but its type and value.
  virtual void Accept(const SampleRecord& record, RawSample sample,
                      std::vector<RawSample>& samples) = 0;

  // These are as in Sampler.
  virtual void SetRate(double share) = 0;
  virtual double WatchSwitches(Instant /*start*/, double /*share*/) { return 1; }
  virtual Duration pause_cost() const { return {}; }
  virtual void Drain(std::vector<RawSample>& /*samples*/) {}  // After the ring.
  virtual void Flush(Instant /*now*/, std::vector<RawSample>& /*samples*/) {}
  virtual void Conclude(Instant now, std::vector<RawSample>& samples) { Flush(now, samples); }
  virtual Instant Maintain(Instant /*now*/) { return Instant::max(); }
  virtual std::vector<Count> ReadCounts() { return {}; }
  virtual Result<> AddCpu(int /*cpu*/) { return {}; }
  virtual Result<> WatchHeap(const HeapUser& /*user*/) { return {}; }
};

// Each is null if the plan wants none of its types.
std::unique_ptr<Probe> MakeClockProbe(const CaptureOptions& options, const TypePlan& plan);
std::unique_ptr<Probe> MakeCounterProbe(const CaptureOptions& options, const TypePlan& plan);
std::unique_ptr<Probe> MakeFaultProbe(const CaptureOptions& options, const TypePlan& plan);
std::unique_ptr<Probe> MakeWaitProbe(const CaptureOptions& options, const TypePlan& plan);
std::unique_ptr<Probe> MakeDiskProbe(const CaptureOptions& options, const TypePlan& plan);
std::unique_ptr<Probe> MakeTotalsProbe(const CaptureOptions& options, const TypePlan& plan);

}  // namespace pilotlight
