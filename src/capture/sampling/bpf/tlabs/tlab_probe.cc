// `alloc` and `alloc_objects` in JVMs, by uprobes on the slow paths of their allocator.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "base/proc_fs.h"
#include "capture/sampling/bpf/probe.h"
#include "capture/sampling/bpf/threshold.h"
#include "capture/sampling/bpf/tlabs/tlab_watcher.h"
#include "capture/sampling/bpf/uprobe.h"

namespace pilotlight {
namespace {

// Per second. A hit costs about 1.5 µs, so these are 0.03% of the machine, and 0.3% of one thread.
constexpr double kHitsPerCpu = 200;
constexpr double kMaxHitsPerJvm = 2000;
constexpr double kHitsWithoutBudget = 10'000;
constexpr double kShareOfStreamRate = 0.7;  // Each sample has its stack copied, and walked here.
constexpr double kBusyRate = 5;             // A JVM with fewer hits takes no share from the others.

// `amount` was sampled with that chance. A JVM that is watched only for rare moments may happen to
// be in a burst, so the samples of such a window count as one observation.
Value Estimate(double amount, double chance, const TlabDetails& details) {
  constexpr double kLargestWeight = 0x1p56;
  constexpr double kRareDuty = 0.05 * +kFullDuty;
  Value value = Value::Sampled(std::llround(std::min(amount / chance, kLargestWeight)), chance);
  value.variance *= 1 + 2 * std::max(1 - details.duty / kRareDuty, 0.0) * details.earlier;
  return value;
}

class TlabProbe final : public Probe, public TlabSource {
 public:
  // The types are those of the probe for native allocations.
  explicit TlabProbe(const CaptureOptions& options)
      : Probe({}, {{kSampleTlab, "alloc"}}),
        has_budget_(options.overhead_budget.has_value()),
        hits_(kHitsPerCpu * static_cast<double>(OnlineCpus().size())),
        samples_(kShareOfStreamRate * StreamRate(options)) {}

  Result<> Prepare(BpfObject& object) override {
    RETURN_IF_ERROR(CheckUprobes());
    object.Enable(kNewTlabProgram);
    object.Enable(kOutsideTlabProgram);
    return {};
  }

  Result<> Attach(BpfObject& object) override {
    object_ = &object;
    ASSIGN_OR_RETURN(slots_, object.Share<TlabSlot>("tlab_slots"));
    return {};
  }

  std::string_view WatchTlabs(const TlabWatch& watch) override {
    const std::shared_ptr<const TlabHooks> hooks = watch.hooks.lock();
    if (object_ == nullptr) return {};
    for (const auto& [index, watcher] : watchers_) {
      if (watcher.watch().hooks.lock() != hooks) continue;
      return watcher.was_refused() ? "the kernel refused a uprobe on the JVM" : "";
    }
    std::uint32_t index = 0;
    while (watchers_.contains(index)) ++index;
    if (index >= kMaxWatchedJvms) return "too many JVMs are running; profile this one with -p";
    auto library = watch.open_library();
    if (!library) return "its libjvm.so is out of reach";
    slots_[index] = {.allocated_bytes_offset = hooks->allocated_bytes_offset};
    watchers_.try_emplace(index, *object_, slots_[index], index, watch, std::move(library),
                          ShareOfEach());
    return {};
  }

  void Flush(Instant, std::vector<RawSample>&) override {
    const TlabSchedule::Rates share = ShareOfEach();
    for (auto& [index, watcher] : watchers_) {
      watcher.Allow(share);
      if (watcher.watch().hooks.expired()) watcher.Stop();
    }
    std::erase_if(watchers_, [](const auto& entry) {
      return entry.second.has_stopped() && entry.second.watch().hooks.expired();
    });
  }

  void Stop(std::vector<RawSample>&) override {
    object_ = nullptr;
    for (TlabSlot& slot : slots_) slot.until = 0;
    for (auto& [index, watcher] : watchers_) watcher.Stop();
  }

  void SetRate(double share) override { share_ = share; }

  void Accept(const SampleRecord& record, RawSample sample,
              std::vector<RawSample>& samples) override {
    TlabDetails details{};
    std::memcpy(&details, record.details, sizeof details);
    // One that the kernel has finished has no Java frames, and is shared with other samples.
    if (RawStack& stack = *sample.stack; stack.rest) {
      if (!stack.managed) stack.managed = std::make_unique<ManagedStack>();
      stack.managed->allocated_class = details.klass;
    }
    const auto bytes = static_cast<double>(record.weight);
    const double chance = std::min(bytes / static_cast<double>(details.threshold), 1.0) *
                          static_cast<double>(details.duty) / +kFullDuty;
    const auto size = static_cast<double>(std::max<std::uint64_t>(details.size, 1));
    // The hit was itself a sample of the objects in a TLAB.
    const double seen = std::min(size / bytes, 1.0);
    sample.type = "alloc";
    sample.value = Estimate(bytes * seen, chance * seen, details);
    samples.push_back(sample);
    sample.type = "alloc_objects";
    sample.value = Estimate(bytes * seen / size, chance * seen, details);
    samples.push_back(std::move(sample));
  }

 private:
  TlabSchedule::Rates ShareOfEach() const {
    const auto is_busy = [](const auto& entry) { return entry.second.hit_rate() > kBusyRate; };
    const double each = share_ / std::max<double>(std::ranges::count_if(watchers_, is_busy), 1);
    return {has_budget_ ? std::min(hits_ * each, kMaxHitsPerJvm) : kHitsWithoutBudget,
            samples_ * each};
  }

  bool has_budget_;
  double hits_;
  double samples_;
  double share_ = 1;
  BpfObject* object_ = nullptr;
  std::span<TlabSlot> slots_;
  std::map<std::uint32_t, TlabWatcher> watchers_;  // By their slots.
};

}  // namespace

std::unique_ptr<Probe> MakeTlabProbe(const CaptureOptions& options, const TypePlan& plan) {
  const bool wanted = plan.Wants("alloc") || plan.Wants("alloc_objects");
  return wanted ? std::make_unique<TlabProbe>(options) : nullptr;
}

}  // namespace pilotlight
