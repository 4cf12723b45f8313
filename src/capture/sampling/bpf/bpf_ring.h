#pragma once

#include <array>
#include <random>

#include "capture/sampling/bpf/probe.h"
#include "capture/sampling/bpf/stack_records.h"

struct ring_buffer;

namespace pilotlight {

// Reads the ring buffer that all BPF programs write to, and hands each record to its probe.
class BpfRing final : public SampleBuffer {
 public:
  explicit BpfRing(std::unique_ptr<BpfObject> object);

  BpfObject& object() { return *object_; }

  // Once the object is loaded. It also starts the kernel's filter for `target`.
  Result<> Open(const Target& target, const Settings& settings);
  // `probe` must stay alive for as long as the ring is drained.
  void AddProbe(Probe& probe);

  std::vector<int> descriptors() const override;
  void Drain(std::vector<RawSample>& samples) override;
  void TakeLost(CountsByType& lost) override;
  Result<> Follow(int pid) override;
  Duration kernel_time() const override {
    return object_->SumOverCpus(&Counters::nanos) + object_->SumOverCpus(&Counters::hook_nanos);
  }

 private:
  struct Route {
    Probe* probe = nullptr;
    std::string_view type;
    std::uint64_t without_stack = 0;
    std::uint64_t reported = 0;  // Of the lost.
  };

  Result<> FilterBy(const Target& target, const Settings& settings);
  void Read(std::string_view bytes);

  std::unique_ptr<BpfObject> object_;
  std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> ring_;
  std::size_t ring_bytes_ = 0;
  std::size_t drained_bytes_ = 0;  // In this call of Drain.
  std::span<std::uint64_t> target_pids_;
  BpfLink fork_link_;
  std::vector<Probe*> probes_;
  std::array<Route, std::extent_v<decltype(Counters::lost)>> routes_{};  // By SampleKind.
  StackRecords stacks_;
  std::vector<RawSample>* drained_ = nullptr;
  std::mt19937_64 random_{std::random_device()()};
};

}  // namespace pilotlight
