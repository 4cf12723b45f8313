#include "capture/budget/capture_health.h"

#include <ctime>
#include <random>

#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/proc_fs.h"
#include "profile/capture_id.h"
#include "profile/measures.h"

namespace pilotlight {
namespace {

// The rest allows for what no clock of ours sees, such as the hooks for disk and locks.
constexpr double kSamplingBudgetShare = 0.95;

// Down to this share from the governor, only the pace falls.
constexpr double kSlowestPace = 0.25;

double RateAt(double share) { return std::min(share / kSlowestPace, 1.0); }

Duration CpuTimeOf(int pid) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0) return {};
  return 1s * time.tv_sec + 1ns * time.tv_nsec;
}

// Empty if the machine cannot be told from others. Clones of a virtual machine's snapshot share a
// boot id, so the host's name counts too.
std::string NewCaptureId() {
  const auto boot = ReadFile("/proc/sys/kernel/random/boot_id");
  if (!boot || boot->empty()) return {};
  const std::string host = ReadFile("/proc/sys/kernel/hostname").value_or("");
  return fmt::format("{:016x}/{:08x}", Hash64(*boot + host, OwnPidNamespace()),
                     std::random_device()());
}

Duration Advance(Duration& reported, Duration now) {
  const Duration added = std::max(now - reported, Duration::zero());
  reported += added;
  return added;
}

}  // namespace

CaptureHealth::CaptureHealth(const CaptureOptions& options, Sampler& sampler,
                             const SymbolWorker& worker, std::optional<EventCounters> counters,
                             Duration (*time_an_interrupt)())
    : sampler_(sampler),
      totals_(sampler.Find<CountSource>()),
      worker_(worker),
      capture_id_(NewCaptureId()),
      companion_pids_(options.companion_pids),
      counters_(std::move(counters)),
      reported_own_(OwnCpuTime()),
      reported_workers_(worker.usage().cpu_nanos),
      reported_companions_(CompanionCpuTime()),
      time_an_interrupt_(time_an_interrupt) {
  if (options.overhead_budget) governor_.emplace(*options.overhead_budget * kSamplingBudgetShare);
}

Duration CaptureHealth::OwnCpuTime() const { return CpuTimeOf(getpid()) + sampler_.kernel_time(); }

Duration CaptureHealth::CompanionCpuTime() const {
  Duration total{};
  for (const int pid : companion_pids_) total += CpuTimeOf(pid);
  return total;
}

Duration CaptureHealth::TakeInterruptTime(Instant now) {
  // A virtual machine's neighbours, and even its host, change.
  constexpr Duration kTimingInterval = 2min;
  if (interrupts_ > 0 && now >= next_timing_) {
    interrupt_cost_ = time_an_interrupt_();
    next_timing_ = now + kTimingInterval;
  }
  return interrupt_cost_ * std::exchange(interrupts_, 0);
}

void CaptureHealth::Report(Instant now, Duration elapsed, const LostSamples& lost,
                           BatchBuilder& batch) {
  const Duration own = Advance(reported_own_, OwnCpuTime());
  const Duration workers = Advance(reported_workers_, Duration(worker_.usage().cpu_nanos));
  const Duration companions = Advance(reported_companions_, CompanionCpuTime());
  const Duration interrupts = TakeInterruptTime(now);
  batch.AddMeasure(measures::kOverhead, (own + workers + companions + interrupts).count());
  const Duration machine_time = elapsed * std::ssize(OnlineCpus());
  const LabelText id{labels::kCapture, capture_id_};
  batch.AddMeasure(measures::kMachineTime, machine_time.count(), {&id, 1});
  for (const auto& [key, count] : lost) {
    const std::array<LabelText, 2> labels{{{"type", key.first}, {"reason", key.second}}};
    batch.AddMeasure(measures::kLostSamples, count, labels);
  }
  if (totals_ != nullptr) ReportCounts(totals_->ReadCounts(), batch);
  if (counters_) ReportCounts(counters_->Read(), batch);

  if (!governor_) return;
  const double before = RateAt(governor_->share());
  if (before < 1) batch.AddMeasure(measures::kThinnedTime, elapsed.count());
  // Storing samples costs less than taking them. What the server spends beyond that goes to queries
  // and pushes, which sampling less would not make cheaper. So does what it spends only now and
  // then.
  const Duration storing = std::min({companions, std::exchange(last_companions_, companions), own});
  const Duration spent = own + storing + interrupts;
  // Nor would it shorten the reading of a new program's tables, or their loading.
  if (workers < spent || !governor_->AllowBurst(elapsed)) {
    SetRate(before, RateAt(governor_->Update(spent, machine_time, elapsed, workers)));
  }
}

double CaptureHealth::pace() const {
  return governor_ ? std::max(governor_->share(), kSlowestPace) : 1;
}

void CaptureHealth::SetRate(double before, double after) {
  if (after != before) sampler_.SetRate(after);
  if (before == 1 && after < 1) LogInfo("sampling less, to keep to the overhead budget");
  if (before < 1 && after == 1) LogInfo("sampling at the full rate again");
}

void CaptureHealth::ReportCounts(const std::vector<Count>& counts, BatchBuilder& batch) {
  for (const Count& count : counts) {
    if (!count.value) continue;
    std::uint64_t& reported = reported_counts_[count.event];
    // A count that is scaled for multiplexing can step back.
    const std::uint64_t added = std::max(*count.value, reported) - reported;
    reported += added;
    const LabelText label{"event", count.event};
    batch.AddMeasure(measures::kCounter, added, {&label, 1});
    if (count.event == kTaskClock.name) batch.AddMeasure(measures::kKernelCpu, added);
  }
}

}  // namespace pilotlight
