// `cpu`: a clock event on each CPU, whose period keeps changing.

#include <cmath>
#include <random>

#include "capture/probes/cpu_events.h"
#include "capture/probes/probe.h"

namespace pilotlight {
namespace {

// A program that repeats at the sampling rate would always be seen at the same point. A little
// jitter does not break that lockstep; a new rate within 30%, about ten times a second, does.
constexpr double kRateSpread = 0.3;
constexpr double kRedrawSeconds = 0.1;
constexpr double kFewestTicksPerDraw = 8;

class ClockProbe final : public Probe {
 public:
  explicit ClockProbe(int frequency) : asked_rate_(frequency), rate_(frequency) {}

  std::vector<ProfileType> types() const override { return {*KnownType("cpu")}; }
  std::vector<std::pair<SampleKind, std::string_view>> kinds() const override {
    return {{kSampleClock, "cpu"}};
  }

  Result<> Prepare(BpfObject& object, Settings&) override {
    object.Enable("on_clock");
    return {};
  }

  Result<> Attach(BpfObject& object, Tuning& tuning) override {
    tuning_ = &tuning;
    SetRate(1);
    perf_event_attr attributes = kCpuClock.Attributes();
    attributes.sample_period = tuning.clock_period;
    ASSIGN_OR_RETURN(events_, CpuEvents::Open(object, "on_clock", attributes));
    return {};
  }

  void Detach() override { events_ = {}; }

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
    const double seconds = std::max(kRedrawSeconds, kFewestTicksPerDraw / rate_);
    std::uniform_real_distribution spread(1 - kRateSpread, 1 + kRateSpread);
    for (std::size_t cpu = 0; cpu < events_.size(); ++cpu) {
      // Restarting the timer loses half a tick on average, which the rate makes up for.
      events_.SetPeriod(cpu, std::llround(1e9 / (rate_ * spread(random_) + 0.5 / seconds)));
    }
    return next_draw_ = now + Duration(std::llround(1e9 * seconds * spread(random_)));
  }

 private:
  double asked_rate_;
  double rate_;
  Tuning* tuning_ = nullptr;
  CpuEvents events_;
  Instant next_draw_;
  std::mt19937_64 random_{std::random_device()()};
};

}  // namespace

std::unique_ptr<Probe> MakeClockProbe(const CaptureOptions& options, const TypePlan& plan) {
  return plan.Wants("cpu") ? std::make_unique<ClockProbe>(options.frequency) : nullptr;
}

}  // namespace pilotlight
