#pragma once

#include <atomic>
#include <thread>

#include "capture/sampling/bpf/bpf_object.h"
#include "capture/sampling/bpf/programs/tlab_shared.h"
#include "capture/sampling/bpf/tlabs/tlab_schedule.h"
#include "capture/sampling/tlab_source.h"

namespace pilotlight {

inline constexpr const char* kNewTlabProgram = "on_new_tlab";
inline constexpr const char* kOutsideTlabProgram = "on_outside_tlab";

// Attaches and detaches one JVM's probes as its TlabSchedule says. That has a thread of its own,
// since each detaching blocks for tens of milliseconds.
class TlabWatcher {
 public:
  TlabWatcher(BpfObject& object, TlabSlot& slot, std::uint32_t slot_index, const TlabWatch& watch,
              std::shared_ptr<const OpenBinary> library, TlabSchedule::Rates allowed);

  void Allow(TlabSchedule::Rates rates);
  // Returns at once. Destroying it then waits until it `has_stopped`.
  void Stop() { thread_.request_stop(); }

  bool has_stopped() const { return has_stopped_; }
  bool was_refused() const { return was_refused_; }
  double hit_rate() const { return hit_rate_; }
  const TlabWatch& watch() const { return watch_; }

 private:
  void Run(const std::stop_token& stop);
  Result<> Attach();

  BpfObject& object_;
  TlabSlot& slot_;
  const std::uint32_t slot_index_;
  const TlabWatch watch_;
  const std::shared_ptr<const OpenBinary> library_;
  std::vector<BpfLink> links_;

  std::atomic<double> allowed_hits_;
  std::atomic<double> allowed_samples_;
  std::atomic<double> hit_rate_ = 0;
  std::atomic<bool> was_refused_ = false;
  std::atomic<bool> has_stopped_ = false;
  std::jthread thread_;
};

}  // namespace pilotlight
