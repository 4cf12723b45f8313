#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "capture/batch/batch_builder.h"
#include "capture/budget/governor.h"
#include "capture/budget/interrupt_cost.h"
#include "capture/options.h"
#include "capture/sampling/perf/event_counters.h"
#include "capture/sampling/sampler.h"
#include "symbols/worker.h"

namespace pilotlight {

// Measures the capture itself (profile/measures.h), and slows the sampler to keep to the budget.
class CaptureHealth {
 public:
  CaptureHealth(const CaptureOptions& options, Sampler& sampler, const SymbolWorker& worker,
                std::optional<EventCounters> counters,
                Duration (*time_an_interrupt)() = TimeAnInterrupt);

  // For each sample of the clock.
  void CountInterrupt() { ++interrupts_; }

  // The share of their usual rate at which to read threads' stacks and runtimes' tasks. Those give
  // way before sampling does.
  double pace() const;

  // Adds the measures for the `elapsed` time since the last call, which ends at `now`.
  void Report(Instant now, Duration elapsed, const LostSamples& lost, BatchBuilder& batch);

 private:
  Duration OwnCpuTime() const;
  Duration CompanionCpuTime() const;
  Duration TakeInterruptTime(Instant now);
  void SetRate(double before, double after);
  void ReportCounts(const std::vector<Count>& counts, BatchBuilder& batch);

  Sampler& sampler_;
  CountSource* totals_;  // Null unless BPF counts the target's events.
  const SymbolWorker& worker_;
  std::string capture_id_;
  std::vector<int> companion_pids_;
  std::optional<Governor> governor_;
  std::optional<EventCounters> counters_;
  std::map<std::string_view, std::uint64_t> reported_counts_;
  Duration reported_own_;
  Duration reported_workers_;
  Duration reported_companions_;
  Duration last_companions_ = Duration::max();
  Duration (*time_an_interrupt_)();
  Duration interrupt_cost_{};
  Instant next_timing_;
  std::int64_t interrupts_ = 0;
};

}  // namespace pilotlight
