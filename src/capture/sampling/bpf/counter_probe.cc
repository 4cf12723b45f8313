// Hardware events. The kernel adjusts each one's period to keep to the frequency, and a sample
// weighs the period that led to it.

#include <cmath>

#include "base/proc_fs.h"
#include "capture/sampling/bpf/cpu_events.h"
#include "capture/sampling/bpf/probe.h"

namespace pilotlight {
namespace {

std::vector<ProfileType> TypesOf(std::span<const EventKind> kinds) {
  std::vector<ProfileType> types;
  types.reserve(kinds.size());
  for (const EventKind& kind : kinds) types.push_back({std::string(kind.name), "count"});
  return types;
}

class CounterProbe final : public Probe {
 public:
  CounterProbe(std::span<const EventKind> kinds, int frequency)
      : Probe(TypesOf(kinds), {{kSampleCounter, kinds.front().name}}),
        counters_(kinds.begin(), kinds.end()),
        frequency_(frequency) {}

  Result<> Prepare(BpfObject& object) override {
    object.Enable("on_counter");
    return {};
  }

  Result<> Attach(BpfObject& object) override {
    for (const EventKind& kind : counters_) {
      perf_event_attr attributes = kind.Attributes();
      attributes.freq = 1;
      attributes.sample_freq = frequency_;
      attributes.disabled = 1;
      // For a precise event, BPF can read the kernel stack only if perf has taken it already.
      attributes.sample_type = PERF_SAMPLE_CALLCHAIN;
      RETURN_IF_ERROR(ChoosePrecision(kind, attributes, kAnyTask, OnlineCpus().front()));
      if (attributes.precise_ip == 0) attributes.sample_type = 0;
      ASSIGN_OR_RETURN(CpuEvents events,
                       CpuEvents::Open(object, "on_counter", attributes, events_.size()));
      events_.push_back(std::move(events));
    }
    return {};
  }

  Result<> AddCpu(int cpu) override {
    for (CpuEvents& events : events_) RETURN_IF_ERROR(events.AddCpu(cpu));
    return {};
  }

  void Stop(std::vector<RawSample>&) override { events_.clear(); }

  void Accept(const SampleRecord& record, RawSample sample,
              std::vector<RawSample>& samples) override {
    sample.type = counters_.at(record.details[0]).name;
    sample.value = Value::Sampled(record.weight);
    sample.precise_leaf = {record.details[1]};
    samples.push_back(std::move(sample));
  }

  void SetRate(double share) override {
    for (CpuEvents& events : events_) {
      for (std::size_t cpu = 0; cpu < events.size(); ++cpu) {
        events.SetPeriod(cpu, std::llround(std::max(frequency_ * share, 1.0)));
      }
    }
  }

 private:
  std::vector<EventKind> counters_;
  int frequency_;
  std::vector<CpuEvents> events_;
};

}  // namespace

std::unique_ptr<Probe> MakeCounterProbe(const CaptureOptions& options, const TypePlan& plan) {
  if (plan.hardware_events().empty()) return nullptr;
  return std::make_unique<CounterProbe>(plan.hardware_events(), options.frequency);
}

}  // namespace pilotlight
