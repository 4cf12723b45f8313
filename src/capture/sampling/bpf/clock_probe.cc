// `cpu`: a clock event on each CPU, whose period keeps changing.

#include <cmath>
#include <random>

#include "capture/sampling/bpf/clock_schedule.h"
#include "capture/sampling/bpf/cpu_events.h"
#include "capture/sampling/bpf/probe.h"

namespace pilotlight {
namespace {

class ClockProbe final : public Probe {
 public:
  explicit ClockProbe(int frequency)
      : Probe({*KnownType("cpu")}, {{kSampleClock, "cpu"}}),
        asked_rate_(frequency),
        rate_(frequency) {}

  Result<> Prepare(BpfObject& object) override {
    object.Enable("on_clock");
    return {};
  }

  Result<> Attach(BpfObject& object) override {
    tuning_ = &object.tuning();
    SetRate(1);
    perf_event_attr attributes = kCpuClock.Attributes();
    attributes.sample_period = tuning_->clock_period;
    ASSIGN_OR_RETURN(events_, CpuEvents::Open(object, "on_clock", attributes));
    return {};
  }

  Result<> AddCpu(int cpu) override { return events_.AddCpu(cpu); }

  void Stop(std::vector<RawSample>&) override { events_ = {}; }

  void Accept(const SampleRecord& record, RawSample sample,
              std::vector<RawSample>& samples) override {
    sample.type = "cpu";
    sample.value = Value::Sampled(record.weight);
    samples.push_back(std::move(sample));
  }

  void SetRate(double share) override {
    rate_ = std::max(asked_rate_ * share, 1.0);
    tuning_->clock_period = std::llround(1e9 / rate_);
    next_draw_ = {};
  }

  Instant Maintain(Instant now) override {
    if (now < next_draw_) return next_draw_;
    std::vector<Duration> periods(events_.size());
    next_draw_ = now + schedule_.Draw(rate_, periods);
    for (std::size_t cpu = 0; cpu < periods.size(); ++cpu) {
      events_.SetPeriod(cpu, periods[cpu].count());
    }
    return next_draw_;
  }

 private:
  double asked_rate_;
  double rate_;
  Tuning* tuning_ = nullptr;
  CpuEvents events_;
  Instant next_draw_;
  ClockSchedule schedule_{std::random_device()()};
};

}  // namespace

std::unique_ptr<Probe> MakeClockProbe(const CaptureOptions& options, const TypePlan& plan) {
  return plan.Wants("cpu") ? std::make_unique<ClockProbe>(options.frequency) : nullptr;
}

}  // namespace pilotlight
