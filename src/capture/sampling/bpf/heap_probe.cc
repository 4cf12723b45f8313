#include <algorithm>
#include <cmath>

#include "base/file.h"
#include "base/proc_fs.h"
#include "base/text.h"
#include "capture/sampling/bpf/probe.h"
#include "capture/sampling/heap_source.h"

namespace pilotlight {
namespace {

constexpr const char* kProgram = "on_allocation";

class HeapProbe final : public Probe, public HeapSource {
 public:
  explicit HeapProbe(std::vector<ProfileType> types)
      : Probe(std::move(types), {{kSampleAllocation, "alloc"}}) {}

  Result<> Prepare(BpfObject& object) override {
    const auto type = ReadFile("/sys/bus/event_source/devices/uprobe/type").value_or("");
    uprobe_type_ = ParseNumber<std::uint32_t>(Trim(type)).value_or(0);
    if (uprobe_type_ == 0) return Fail("this kernel has no uprobes; try --no-bpf, or -t faults");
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
    // Through our descriptor, so that it is the very file whose marker we checked.
    const std::string path = fmt::format("/proc/self/fd/{}", user.library->fd.get());
    perf_event_attr attributes = EventKind{"uprobe", uprobe_type_}.Attributes();
    attributes.uprobe_path = reinterpret_cast<std::uintptr_t>(path.c_str());
    attributes.probe_offset = user.library->layout.marker.value;
    // The program runs on every CPU, whichever the event is opened on.
    ASSIGN_OR_RETURN(UniqueFd event, OpenPerfEvent(attributes, kAnyTask, OnlineCpus().front()));
    ASSIGN_OR_RETURN(BpfLink link, object_->AttachToEvent(kProgram, event.get()));
    event.Release();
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

  std::uint32_t uprobe_type_ = 0;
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
