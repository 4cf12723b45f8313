#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "capture/options.h"
#include "capture/sampling/bpf/bpf_object.h"
#include "capture/sampling/sampler.h"
#include "capture/sampling/type_plan.h"

namespace pilotlight {

// An event source made of BPF programs. Destroying it detaches them.
class Probe : public EventSource {
 public:
  // The kinds of record that its programs send, each with the type that losing one counts against.
  using Kinds = std::vector<std::pair<SampleKind, std::string_view>>;

  Probe(std::vector<ProfileType> types, Kinds kinds)
      : EventSource(std::move(types)), kinds_(std::move(kinds)) {}

  const Kinds& kinds() const { return kinds_; }

  // Before the object is loaded: enables the programs. An error means that the kernel lacks
  // something they need.
  virtual Result<> Prepare(BpfObject& object) = 0;
  // After it is loaded.
  virtual Result<> Attach(BpfObject& object) = 0;
  // Turns one of its records into samples. `sample` has all but its type and value.
  virtual void Accept(const SampleRecord& record, RawSample sample,
                      std::vector<RawSample>& samples) = 0;
  // After the ring has been read.
  virtual void EndDrain(std::vector<RawSample>& /*samples*/) {}

 private:
  Kinds kinds_;
};

// Each is null if the plan wants none of its types.
std::unique_ptr<Probe> MakeClockProbe(const CaptureOptions& options, const TypePlan& plan);
std::unique_ptr<Probe> MakeCounterProbe(const CaptureOptions& options, const TypePlan& plan);
std::unique_ptr<Probe> MakeFaultProbe(const CaptureOptions& options, const TypePlan& plan);
std::unique_ptr<Probe> MakeWaitProbe(const CaptureOptions& options, const TypePlan& plan);
std::unique_ptr<Probe> MakeDiskProbe(const CaptureOptions& options, const TypePlan& plan);
std::unique_ptr<Probe> MakeHeapProbe(const CaptureOptions& options, const TypePlan& plan);
std::unique_ptr<Probe> MakeTlabProbe(const CaptureOptions& options, const TypePlan& plan);
std::unique_ptr<Probe> MakeTotalsProbe(const CaptureOptions& options, const TypePlan& plan);

}  // namespace pilotlight
