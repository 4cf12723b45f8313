// `alloc` and `heap` of processes that do not have our library, by uprobes on their allocators.

#include <bpf/bpf.h>

#include <algorithm>

#include "capture/sampling/bpf/memory_probes.h"
#include "capture/sampling/bpf/probed_allocator.h"
#include "capture/sampling/bpf/uprobe.h"

namespace pilotlight {
namespace {

constexpr Duration kControlGap = 10ms;

class AllocatorProbe final : public Probe, public AllocatorSource {
 public:
  AllocatorProbe() : Probe({}, {{kSampleProbedBlock, "alloc"}}) {}

  Result<> Prepare(BpfObject& object) override {
    RETURN_IF_ERROR(CheckUprobes());
    object.Enable(kAllocatorProgram);
    object.Resize("probed", kCalibrationSlot + 1);
    object.Resize("probed_blocks", kMaxProbedBlocks);
    return {};
  }

  Result<> Attach(BpfObject& object) override {
    object_ = &object;
    ASSIGN_OR_RETURN(shared_, object.Share<ProbedProcess>("probed"));
    return {};
  }

  void Stop(std::vector<RawSample>&) override { stopped_ = true; }

  ~AllocatorProbe() override {
    processes_.clear();
    while (background_.unfinished() != 0) background_.Collect(1s);
  }

  Result<> ProbeAllocator(int pid, std::vector<Site> sites) override {
    if (processes_.size() == kMaxProbedProcesses) {
      return Fail("only {} processes are probed; name those that matter with -p",
                  std::size_t{kMaxProbedProcesses});
    }
    if (!costs_) {
      ASSIGN_OR_RETURN(costs_, UprobeCosts::Measure(*object_, background_));
    }
    const std::size_t slot = processes_.size();
    processes_.push_back(std::make_unique<ProbedAllocator>(*object_, background_, *costs_, pid,
                                                           slot, shared_[slot], std::move(sites)));
    return {};
  }

  void ReleaseAllocator(int pid) override {
    for (auto& process : processes_) {
      if (process && process->pid() == pid) process.reset();
    }
  }

  Status AllocatorStatus(int pid) const override {
    for (const auto& process : processes_) {
      if (process && process->pid() == pid) return process->status();
    }
    return {};
  }

  std::vector<LiveBlock> LiveBlocks() override {
    constexpr std::uint32_t kAtOnce = 4096;
    std::vector<std::uint64_t> keys(kAtOnce);
    std::vector<std::uint64_t> ids(kAtOnce);
    std::vector<LiveBlock> blocks;
    std::uint64_t position = 0;
    for (int status = 0, round = 0; status == 0; ++round) {
      std::uint32_t count = kAtOnce;
      status =
          bpf_map_lookup_batch(object_->MapFd("probed_blocks"), round == 0 ? nullptr : &position,
                               &position, keys.data(), ids.data(), &count, nullptr);
      if (status != 0 && status != -ENOENT) break;
      for (std::uint32_t at = 0; at < count; ++at) {
        blocks.push_back({ids[at], keys[at] % (1ULL << kSlotShift)});
      }
    }
    std::ranges::sort(blocks, {}, &LiveBlock::id);
    live_ = blocks.size();
    return blocks;
  }

  Instant Maintain(Instant now) override {
    if (stopped_ || processes_.empty()) return Instant::max();
    if (now < next_control_) return next_control_;
    background_.Collect();
    for (const auto& process : processes_) {
      if (process) process->Maintain(now, live_);
    }
    return next_control_ = now + kControlGap;
  }

  void Accept(const SampleRecord& record, RawSample sample,
              std::vector<RawSample>& samples) override {
    sample.type = kSampleType;
    sample.allocation = {
        {record.details[0], record.weight, static_cast<std::uint32_t>(record.details[1]), 0},
        static_cast<std::uint32_t>(record.details[2])};
    samples.push_back(std::move(sample));
  }

 private:
  BpfObject* object_ = nullptr;
  std::span<ProbedProcess> shared_;
  BackgroundThread background_;
  std::optional<UprobeCosts> costs_;
  std::vector<std::unique_ptr<ProbedAllocator>> processes_;  // By slot; null once released.
  std::size_t live_ = 0;
  Instant next_control_;
  bool stopped_ = false;
};

}  // namespace

std::unique_ptr<Probe> MakeAllocatorProbe(const CaptureOptions& options, const TypePlan&) {
  return MayProbeAllocators(options) ? std::make_unique<AllocatorProbe>() : nullptr;
}

}  // namespace pilotlight
