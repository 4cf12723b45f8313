#pragma once

#include <memory>
#include <vector>

#include "capture/model/background_thread.h"
#include "capture/sampling/allocator_source.h"
#include "capture/sampling/bpf/bpf_object.h"
#include "capture/sampling/bpf/programs/allocator_records.h"

namespace pilotlight {

inline constexpr const char* kAllocatorProgram = "on_allocator";

// What a probe takes from the thread that meets it.
struct UprobeCosts {
  Duration emulated;
  Duration stepped;

  // On probes in our own code. They are removed on `background`.
  static Result<UprobeCosts> Measure(BpfObject& object, BackgroundThread& background);
};

// The probes on one process's allocator. A probe costs the same whether or not it takes a sample,
// so where they would exceed kProbeBudget the busy ones are removed for a while. Those on frees go
// last, which lets the short-lived blocks be seen to go.
class ProbedAllocator {
 public:
  // Attaching and detaching block, so they are done on `background`.
  ProbedAllocator(BpfObject& object, BackgroundThread& background, UprobeCosts costs, int pid,
                  std::size_t slot, ProbedProcess& shared,
                  std::vector<AllocatorSource::Site> sites);
  ProbedAllocator(const ProbedAllocator&) = delete;
  ProbedAllocator& operator=(const ProbedAllocator&) = delete;
  ~ProbedAllocator();

  // Call it often. `live` is how many sampled blocks are kept.
  void Maintain(Instant now, std::size_t live);

  int pid() const { return pid_; }
  const AllocatorSource::Status& status() const { return status_; }

 private:
  enum class Phase { kAttaching, kSampling, kWindingDown, kWatchingFrees, kDetaching, kPaused };
  using Sites = std::vector<std::size_t>;

  // Once constructed, only the background thread changes it.
  struct Links {
    std::vector<AllocatorSource::Site> sites;
    std::vector<BpfLink> links;
    std::optional<Error> error;
  };

  Duration Charge(Duration elapsed);
  void AdjustInterval(Instant now, std::size_t live);
  void AttachWanted();
  void DetachBusy(bool frees);
  void Enter(Phase phase, Instant now);

  BpfObject& object_;
  BackgroundThread& background_;
  UprobeCosts costs_;
  int pid_;
  std::size_t slot_;
  ProbedProcess& shared_;
  std::shared_ptr<Links> links_;
  std::shared_ptr<int> jobs_ = std::make_shared<int>();  // On the background thread.
  std::vector<Sites> functions_;  // For each site, the entries of the functions that it is in.
  std::vector<bool> attached_;
  std::vector<std::uint64_t> counted_hits_;
  std::vector<Duration> spent_;  // By site, in this round of phases.
  std::uint64_t counted_nanos_ = 0;

  Phase phase_ = Phase::kAttaching;
  Instant phase_start_;
  Duration cost_before_phase_{};
  Instant last_call_;
  Instant last_sampling_end_;
  Duration last_sampling_{};
  Duration allowance_;
  Duration cost_while_sampling_{};
  std::uint64_t interval_;
  std::uint64_t adjusted_samples_ = 0;
  Instant adjusted_;
  AllocatorSource::Status status_;
};

}  // namespace pilotlight
