// The software events that a recording carries, for a target that is a set of processes.

#include "capture/sampling/bpf/probe.h"
#include "capture/sampling/perf/event_counters.h"

namespace pilotlight {
namespace {

constexpr std::array kHooks{"count_ended", "count_exiting"};

class TotalsProbe final : public Probe, public CountSource {
 public:
  TotalsProbe() : Probe({}, {}) {}

  Result<> Prepare(BpfObject& object) override {
    for (const char* program : kHooks) object.Enable(program);
    object.Enable("count_tasks");
    return {};
  }

  Result<> Attach(BpfObject& object) override {
    ASSIGN_OR_RETURN(const auto shared, object.Share<Totals>("totals"));
    totals_ = shared.data();
    totals_->since = Monotonic::now().time_since_epoch().count();
    for (const char* program : kHooks) {
      ASSIGN_OR_RETURN(hooks_.emplace_back(), object.Attach(program));
    }
    ASSIGN_OR_RETURN(iterator_, object.Attach("count_tasks"));
    return {};
  }

  // It sends no records, and is not stopped: the last counts are read after sampling has ended.
  void Accept(const SampleRecord&, RawSample, std::vector<RawSample>&) override {}

  Instant Maintain(Instant) override {
    // The targets are known by now. What they did before is left out.
    if (!std::exchange(started_, true)) CountLivingTasks();
    return Instant::max();
  }

  std::vector<Count> ReadCounts() override {
    CountLivingTasks();
    return {{kTaskClock.name, totals_->counts[kTotalCpuNanos]},
            {kSwitches.name, totals_->counts[kTotalSwitches]},
            {kMigrations.name, totals_->counts[kTotalMigrations]},
            {kPageFaults.name, totals_->counts[kTotalFaults]}};
  }

 private:
  void CountLivingTasks() const {
    char unused = 0;  // The program writes nothing.
    RunIterator(iterator_, {&unused, 1}, [] {});
  }

  Totals* totals_ = nullptr;
  std::vector<BpfLink> hooks_;
  BpfLink iterator_;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<Probe> MakeTotalsProbe(const CaptureOptions& options, const TypePlan&) {
  const bool wanted = options.count_events && !options.target.pids.empty();
  return wanted ? std::make_unique<TotalsProbe>() : nullptr;
}

}  // namespace pilotlight
