// `faults`: every so many page faults on each CPU.

#include <cmath>

#include "capture/sampling/bpf/cpu_events.h"
#include "capture/sampling/bpf/probe.h"

namespace pilotlight {
namespace {

// At the default frequency. A fault costs about a microsecond, and a sample a few.
constexpr double kFaultsPerSample = 128;
constexpr double kDefaultFrequency = 99;

class FaultProbe final : public Probe {
 public:
  explicit FaultProbe(int frequency)
      : Probe({*KnownType("faults")}, {{kSampleFault, "faults"}}),
        asked_period_(std::max(kFaultsPerSample * kDefaultFrequency / frequency, 16.0)) {}

  Result<> Prepare(BpfObject& object) override {
    object.Enable("on_fault");
    return {};
  }

  // The program sees every few faults and keeps a random part of those, since a fixed period
  // would fall in step with a loop.
  Result<> Attach(BpfObject& object) override {
    tuning_ = &object.tuning();
    SetRate(1);
    perf_event_attr attributes = kPageFaults.Attributes();
    attributes.sample_period = kFaultStride;
    ASSIGN_OR_RETURN(events_, CpuEvents::Open(object, "on_fault", attributes));
    return {};
  }

  Result<> AddCpu(int cpu) override { return events_.AddCpu(cpu); }

  void Stop(std::vector<RawSample>&) override { events_ = {}; }

  void Accept(const SampleRecord& record, RawSample sample,
              std::vector<RawSample>& samples) override {
    sample.type = "faults";
    sample.value = Value::Sampled(record.weight, 1.0 / record.weight);
    samples.push_back(std::move(sample));
  }

  void SetRate(double share) override {
    tuning_->fault_subsampling = std::llround(asked_period_ / share / +kFaultStride);
  }

 private:
  double asked_period_;
  Tuning* tuning_ = nullptr;
  CpuEvents events_;
};

}  // namespace

std::unique_ptr<Probe> MakeFaultProbe(const CaptureOptions& options, const TypePlan& plan) {
  return plan.Wants("faults") ? std::make_unique<FaultProbe>(options.frequency) : nullptr;
}

}  // namespace pilotlight
