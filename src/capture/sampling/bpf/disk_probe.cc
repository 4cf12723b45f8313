// `disk`: bytes that reach storage.

#include "capture/sampling/bpf/probe.h"
#include "capture/sampling/bpf/threshold.h"

namespace pilotlight {
namespace {

constexpr std::uint64_t kMinBytes = 32 << 10;

class DiskProbe final : public Probe {
 public:
  explicit DiskProbe(double rate)
      : Probe({*KnownType("disk")}, {{kSampleDisk, "disk"}}), rate_(rate) {}

  Result<> Prepare(BpfObject& object) override {
    if (!object.KernelHasTracepoint("block_bio_queue") ||
        !object.KernelHasTracepoint("writeback_dirty_folio") ||
        access("/proc/self/io", F_OK) != 0) {
      return Fail(
          "this kernel does not account for tasks' I/O; it needs CONFIG_TASK_IO_ACCOUNTING");
    }
    for (const char* program : kPrograms) object.Enable(program);
    return {};
  }

  Result<> Attach(BpfObject& object) override {
    for (const Stream stream : {kStreamDiskRead, kStreamDiskWrite}) {
      thresholds_.emplace_back(object.tuning().thresholds[stream], kMinBytes, rate_,
                               Monotonic::now());
    }
    for (const char* program : kPrograms) {
      ASSIGN_OR_RETURN(links_.emplace_back(), object.Attach(program));
    }
    return {};
  }

  void Stop(std::vector<RawSample>&) override { links_.clear(); }

  void Accept(const SampleRecord& record, RawSample sample,
              std::vector<RawSample>& samples) override {
    const std::uint64_t bytes = record.details[0];
    const bool written = record.details[1] == kStreamDiskWrite;
    thresholds_[written ? 1 : 0].Observe(bytes, record.weight);
    sample.type = "disk";
    sample.value = Value::Sampled(record.weight, static_cast<double>(bytes) / record.weight);
    sample.labels = {{"op", written ? "write" : "read"}};
    samples.push_back(std::move(sample));
  }

  void SetRate(double share) override {
    for (Threshold& threshold : thresholds_) threshold.SetShare(share);
  }

  void Flush(Instant now, std::vector<RawSample>&) override {
    for (Threshold& threshold : thresholds_) threshold.Adjust(now);
  }

  Instant Maintain(Instant now) override {
    for (Threshold& threshold : thresholds_) threshold.RaiseIfFlooded(now);
    return Instant::max();
  }

 private:
  static constexpr std::array kPrograms{"on_block_request", "on_dirty_page"};

  double rate_;
  std::vector<Threshold> thresholds_;  // Read, written.
  std::vector<BpfLink> links_;
};

}  // namespace

std::unique_ptr<Probe> MakeDiskProbe(const CaptureOptions& options, const TypePlan& plan) {
  return plan.Wants("disk") ? std::make_unique<DiskProbe>(StreamRate(options)) : nullptr;
}

}  // namespace pilotlight
