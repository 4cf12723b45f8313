// `offcpu`, `runqueue` and `lock` from the scheduler's tracepoints, and what capture/waits needs.

#include <bit>
#include <unordered_set>

#include "base/log.h"
#include "capture/sampling/bpf/cpu_events.h"
#include "capture/sampling/bpf/probe.h"
#include "capture/sampling/bpf/threshold.h"
#include "capture/sampling/bpf/waits/thread_sweep.h"
#include "capture/sampling/bpf/waits/wait_source.h"
#include "profile/long_wait.h"

namespace pilotlight {
namespace {

constexpr Duration kMinThreshold = 1ms;
constexpr Duration kStateClockPeriod = 10'273'691ns;  // Out of step with any round period.

std::vector<ProfileType> KnownTypes(std::span<const std::string_view> names) {
  std::vector<ProfileType> types;
  types.reserve(names.size());
  for (const std::string_view name : names) types.push_back(*KnownType(name));
  return types;
}

class WaitProbe final : public Probe, public WaitSource {
 public:
  // `names` are those of `types`, as static text.
  WaitProbe(const CaptureOptions& options, WaitTypes types, bool has_clock,
            std::span<const std::string_view> names)
      : Probe(KnownTypes(names), {{kSampleWait, names.front()},
                                  {kSampleHolder, "lock_blame"},
                                  {kSampleRelease, "lock_blame"}}),
        types_(types),
        has_clock_(has_clock),
        rate_(StreamRate(options)),
        batch_length_(options.batch_length) {}

  Result<> Prepare(BpfObject& object) override {
    needs_kprobe_ = !object.KernelHasTracepoint("sched_exit_tp");
    if (needs_kprobe_ && access("/sys/bus/event_source/devices/kprobe", F_OK) != 0) {
      return Fail(
          "this kernel has neither the sched_exit_tp tracepoint nor kprobes; use Linux "
          "6.16 or later, or one built with CONFIG_KPROBE_EVENTS");
    }
    if (needs_kprobe_) object.Enable("on_finish_switch");
    if (!needs_kprobe_) programs_.push_back("on_switched_in");
    programs_.insert(programs_.end(), {"on_switch", "follow_thread"});
    if (types_.offcpu || types_.lock) {
      programs_.insert(programs_.end(), {"on_contention_end", "on_contention_begin"});
    }
    for (const char* program : programs_) object.Enable(program);
    if (types_.blame) object.Enable("on_waking");
    if (!has_clock_) object.Enable("on_state_clock");
    object.Enable("sweep_threads");
    object.Enable("read_sockets");
    ThreadReader::Prepare(object, types_.blame);
    return {};
  }

  Result<> Attach(BpfObject& object) override {
    object_ = &object;
    tuning_ = &object.tuning();
    for (int stream = 0; stream < std::ssize(thresholds_); ++stream) {
      if (!Wants(static_cast<Stream>(stream))) continue;
      thresholds_.at(stream).emplace(object.tuning().thresholds[stream], kMinThreshold.count(),
                                     rate_, Monotonic::now());
    }
    ASSIGN_OR_RETURN(const auto rust, object.Share<RustRwLocks>("rust_rwlocks"));
    RETURN_IF_ERROR(reader_.emplace(object, subjects_.emplace(object), rust.front()).Attach());
    RETURN_IF_ERROR(AttachHooks());
    ASSIGN_OR_RETURN(BpfLink iterator, object.Attach("sweep_threads"));
    sweep_.emplace(std::move(iterator), rust.front());
    return {};
  }

  Result<> AddCpu(int cpu) override {
    return state_clock_ ? state_clock_->AddCpu(cpu) : Result<>();
  }

  void Accept(const SampleRecord& record, RawSample sample,
              std::vector<RawSample>& samples) override {
    const auto details = std::bit_cast<WaitDetails>(record.details);
    if (record.kind == kSampleWait) {
      if (!follows_switches() && sample.time > last_cut_.second) return;
      return AddWait(details, record.weight, /*ended=*/true, std::move(sample), samples);
    }
    sample.type = record.kind == kSampleHolder ? kHolderType : kReleaseType;
    if (record.kind == kSampleRelease) {
      thresholds_.at(ReleaseStream(details.stream))->Observe(details.blocked, record.weight);
      sample.wait = WaitInfoOf(details, *subjects_);
      sample.wait->waiter_pid = static_cast<int>(details.waiter_pid);
      sample.earlier = sample.span = Duration(details.blocked);
      sample.value = Value::Sampled(static_cast<std::int64_t>(record.weight));
    }
    samples.push_back(std::move(sample));
  }

  void SetRate(double share) override {
    ForEachThreshold([share](Threshold& threshold) { threshold.SetShare(share); });
  }

  void EndDrain(std::vector<RawSample>& samples) override {
    std::ranges::move(std::exchange(swept_, {}), std::back_inserter(samples));
  }

  Instant Maintain(Instant now) override {
    if (!std::exchange(started_, true)) Start();
    // Only now, since it can take long, and the first look must follow the last sweep at once.
    if (!follows_switches() && !links_.empty()) DetachHooks();
    ForEachThreshold([now](Threshold& threshold) { threshold.RaiseIfFlooded(now); });
    return Instant::max();
  }

  void Flush(Instant now, std::vector<RawSample>& samples) override {
    // A younger wait will be reported whole, or once it is known to be long.
    if (follows_switches()) Sweep(now, now - long_wait::kMinLength, samples);
    ForEachThreshold([now](Threshold& threshold) { threshold.Adjust(now); });
  }

  void Stop(std::vector<RawSample>& samples) override {
    if (follows_switches()) Sweep(Monotonic::now(), Instant::max(), samples);
    DetachHooks();
    state_clock_.reset();
  }

  WaitTypes wait_types() const override { return types_; }
  ThreadReader& reader() override { return *reader_; }
  bool follows_switches() const override { return tuning_->follows_switches != 0; }

  void FollowSwitches() override {
    Start();
    const Result<> attached = AttachHooks();
    if (attached) return state_clock_.reset();
    LogWarning("waits are sampled, not followed: {}", attached.error().message);
  }

  void LeaveSwitches(Instant swept_before) override {
    Sweep(Monotonic::now(), swept_before, swept_);
    tuning_->follows_switches = 0;
    if (has_clock_) return;
    perf_event_attr attributes = kCpuClock.Attributes();
    attributes.sample_period = kStateClockPeriod.count();
    // Without it, the looks alone sample the threads' states.
    if (auto events = CpuEvents::Open(*object_, "on_state_clock", attributes)) {
      state_clock_ = std::move(*events);
    }
  }

  void FollowReleases(bool follows) override {
    if (!follows) releases_.reset();
    if (follows && !releases_) releases_ = object_->Attach("on_waking").value_or(nullptr);
  }

  std::span<const std::uint64_t> SwitchesByCpu() override {
    const std::span<const Counters> counters = object_->counters();
    switches_.resize(counters.size() / kContextCount);
    for (std::size_t cpu = 0; cpu < switches_.size(); ++cpu) {
      switches_[cpu] = counters[cpu * kContextCount + kContextTask].switches;
    }
    return switches_;
  }

  std::uint64_t LockWaits() const override {
    std::uint64_t total = 0;
    for (const Counters& counts : object_->counters()) total += counts.lock_waits;
    return total;
  }

 private:
  Result<> AttachHooks() {
    if (needs_kprobe_) {
      // Compilers rename it when they optimise its arguments.
      auto link = object_->AttachToKernelFunction("on_finish_switch", "finish_task_switch.isra.0");
      if (!link) link = object_->AttachToKernelFunction("on_finish_switch", "finish_task_switch");
      ASSIGN_OR_RETURN(links_.emplace_back(), std::move(link));
    }
    for (const char* program : programs_) {
      ASSIGN_OR_RETURN(links_.emplace_back(), object_->Attach(program));
    }
    if (types_.blame && !releases_) {
      ASSIGN_OR_RETURN(releases_, object_->Attach("on_waking"));
    }
    tuning_->follows_switches = 1;
    return {};
  }

  // What begins a wait goes first, so that none is left half recorded.
  void DetachHooks() {
    while (!links_.empty()) links_.pop_back();
    releases_.reset();
  }

  bool Wants(Stream stream) const {
    if (stream == kStreamRunqueue) return types_.runqueue;
    if (stream == kStreamSpin) return types_.lock;
    if (stream == kStreamRelease || stream == kStreamWakeup) return types_.blame;
    // Some locks look like idle waits until their stacks have names.
    const bool may_be_lock =
        stream == kStreamLock || stream == kStreamIdle || stream == kStreamResting;
    return types_.offcpu || (types_.lock && may_be_lock);
  }

  template <class Act>
  void ForEachThreshold(Act act) {
    for (auto& threshold : thresholds_) {
      if (threshold) act(*threshold);
    }
  }

  // This sweep only finds the target's threads. Most will be asleep.
  void Start() {
    tuning_->threads_found = 0;
    tuning_->waits_are_stale = follows_switches() ? 0 : 1;
    Sweep(Monotonic::now(), Instant{}, swept_);
    tuning_->waits_are_stale = 0;
    for (const Stream stream :
         {kStreamNetwork, kStreamSleep, kStreamIdle, kStreamResting, kStreamOtherWait}) {
      auto& threshold = thresholds_.at(stream);
      if (threshold) {
        threshold->Expect(tuning_->threads_found, batch_length_.count(), batch_length_);
      }
    }
  }

  // Reports the waits that are going on and began before `began_by`, up to `until`, which is just
  // before now.
  void Sweep(Instant until, Instant began_by, std::vector<RawSample>& samples) {
    cut_threads_.clear();
    tuning_->sweeps_waits_before = began_by.time_since_epoch().count();
    sweep_->Run([&](const WaitDetails& details, std::uint64_t weight, RawSample sample) {
      AddWait(details, weight, /*ended=*/false, std::move(sample), samples, until);
    });
    last_cut_ = {until, Monotonic::now()};
  }

  // The sweep cuts each thread's wait at a slightly different moment. Moving those cuts to one
  // moment gives all resting threads the same time, span and value, which a store keeps once. What
  // one part of a wait loses the next gains. Returns the weight to match.
  std::uint64_t AlignCuts(bool ended, Instant until, std::uint64_t weight, WaitDetails& details,
                          RawSample& sample) {
    const bool is_exact = weight == SampledAmount(&details);
    const bool was_cut = cut_threads_.erase(sample.tid) != 0 || (!ended && details.earlier != 0);
    Instant end = sample.time - Duration(details.runnable);
    Instant start = end - Duration(details.blocked);
    if (was_cut && last_cut_.first <= start && start <= last_cut_.second) start = last_cut_.first;
    if (!ended && start < until) {
      end = sample.time = until;
      cut_threads_.insert(sample.tid);
    }
    details.blocked = (end - start).count();
    const std::uint64_t amount = SampledAmount(&details);
    return is_exact ? amount : std::max(weight, amount);
  }

  void AddWait(WaitDetails details, std::uint64_t weight, bool ended, RawSample sample,
               std::vector<RawSample>& samples, Instant until = {}) {
    if (weight != 0) {
      thresholds_.at(ThresholdStream(&details))->Observe(SampledAmount(&details), weight);
    }
    if (details.runnable_weight != 0) {
      thresholds_[kStreamRunqueue]->Observe(details.runnable, details.runnable_weight);
    }
    WaitInfo& info = sample.wait.emplace(WaitInfoOf(details, *subjects_));
    info.since = sample.time - Duration(details.runnable + details.blocked + details.earlier);
    info.ended = ended;
    if (weight != 0 && details.stream != kStreamSpin) {
      weight = AlignCuts(ended, until, weight, details, sample);
    }
    AddWaitSamples(types_, details, weight, sample, samples);
  }

  WaitTypes types_;
  bool has_clock_;  // That of `cpu`, whose ticks also sample the threads' states.
  double rate_;
  Duration batch_length_;
  std::vector<RawSample> swept_;          // Between batches' ends, for the next Drain.
  std::pair<Instant, Instant> last_cut_;  // The last sweep's `until`, and when it ended.
  std::unordered_set<int> cut_threads_;   // Those whose waits that sweep reported.
  bool needs_kprobe_ = false;
  bool started_ = false;
  std::vector<const char*> programs_;
  std::vector<BpfLink> links_;
  BpfLink releases_;
  std::optional<CpuEvents> state_clock_;
  BpfObject* object_ = nullptr;
  Tuning* tuning_ = nullptr;
  std::vector<std::uint64_t> switches_;
  std::array<std::optional<Threshold>, kStreamWakeup + 1> thresholds_;  // By Stream.
  std::optional<WaitSubjects> subjects_;
  std::optional<ThreadReader> reader_;
  std::optional<ThreadSweep> sweep_;
};

}  // namespace

std::unique_ptr<Probe> MakeWaitProbe(const CaptureOptions& options, const TypePlan& plan) {
  const WaitTypes types{plan.Wants("offcpu"), plan.Wants("runqueue"), plan.Wants("lock"),
                        plan.Wants("lock_blame")};
  std::vector<std::string_view> names{"offcpu", "runqueue", "lock", "lock_blame"};
  std::erase_if(names, [&](std::string_view name) { return !plan.Wants(name); });
  if (names.empty()) return nullptr;
  return std::make_unique<WaitProbe>(options, types, plan.Wants("cpu"), names);
}

}  // namespace pilotlight
