#include <algorithm>
#include <cmath>

#include "capture/sampling/bpf/probe.h"
#include "capture/sampling/bpf/uprobe.h"
#include "capture/sampling/heap_source.h"

namespace pilotlight {
namespace {

constexpr const char* kProgram = "on_allocation";

class HeapProbe final : public Probe, public HeapSource {
 public:
  explicit HeapProbe(std::vector<ProfileType> types)
      : Probe(std::move(types), {{kSampleAllocation, "alloc"}}) {}

  Result<> Prepare(BpfObject& object) override {
    if (const auto found = CheckUprobes(); !found) {
      return Fail(found.error().Advise("try --no-bpf, or -t faults"));
    }
    object.Enable(kProgram);
    return {};
  }

  Result<> Attach(BpfObject& object) override {
    object_ = &object;
    ASSIGN_OR_RETURN(kept_, object.Share<std::uint64_t>("heap_kept"));
    SetRate(1);
    return {};
  }

  void Stop(std::vector<RawSample>&) override {
    object_ = nullptr;
    uprobes_.clear();
  }

  Result<> WatchHeap(const HeapWatch& user) override {
    const auto is_its = [&](const Uprobe& uprobe) { return uprobe.library.lock() == user.library; };
    if (object_ == nullptr || std::ranges::any_of(uprobes_, is_its)) return {};
    const UprobeSite marker{user.library->fd.get(), user.library->layout.marker};
    ASSIGN_OR_RETURN(BpfLink link, AttachUprobe(*object_, kProgram, marker));
    uprobes_.push_back({user.library, std::move(link)});
    return {};
  }

  // A uprobe pins its file's mount, which may be a stopped container's.
  Instant Maintain(Instant) override {
    std::erase_if(uprobes_, [](const Uprobe& uprobe) { return uprobe.library.expired(); });
    return Instant::max();
  }

  void Accept(const SampleRecord& record, RawSample sample,
              std::vector<RawSample>& samples) override {
    const std::uint64_t odds = record.details[1];
    const heap::AllocationInfo info{record.details[0], record.weight,
                                    static_cast<std::uint32_t>(odds),
                                    static_cast<std::uint32_t>(odds >> 32)};
    sample.allocation = {info, static_cast<std::uint32_t>(record.details[2])};
    samples.push_back(std::move(sample));
  }

  void SetRate(double share) override { kept_.front() = std::ceil(share * Allocation::kAllKept); }

 private:
  struct Uprobe {
    std::weak_ptr<const HeapLibrary> library;
    BpfLink link;
  };

  BpfObject* object_ = nullptr;
  std::span<std::uint64_t> kept_;
  std::vector<Uprobe> uprobes_;
};

}  // namespace

std::unique_ptr<Probe> MakeHeapProbe(const CaptureOptions&, const TypePlan& plan) {
  std::vector<ProfileType> types = PlannedHeapTypes(plan);
  return types.empty() ? nullptr : std::make_unique<HeapProbe>(std::move(types));
}

}  // namespace pilotlight
