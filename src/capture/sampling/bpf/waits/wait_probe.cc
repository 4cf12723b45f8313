// `offcpu`, `runqueue`, `lock` and `lock_blame`, from the scheduler's tracepoints.

#include <bit>
#include <cmath>
#include <unordered_set>

#include "base/log.h"
#include "capture/sampling/bpf/probe.h"
#include "capture/sampling/bpf/threshold.h"
#include "capture/sampling/bpf/waits/thread_sweep.h"
#include "capture/sampling/bpf/waits/wait_sample_builder.h"
#include "capture/sampling/bpf/waits/wait_subjects.h"
#include "capture/sampling/bpf/waits/watch_schedule.h"

namespace pilotlight {
namespace {

constexpr Duration kMinThreshold = 1ms;
// A shorter wait will soon report itself, and its stack would likely change under the reader.
constexpr Duration kShortestSweptWait = 100ms;
constexpr Duration kHolderTimeout = 60s;

Duration ThreadCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return 1s * time.tv_sec + 1ns * time.tv_nsec;
}

std::vector<ProfileType> KnownTypes(std::span<const std::string_view> names) {
  std::vector<ProfileType> types;
  types.reserve(names.size());
  for (const std::string_view name : names) types.push_back(*KnownType(name));
  return types;
}

class WaitProbe final : public Probe, public SwitchHooks {
 public:
  // `names` are those of `types`, as static text.
  WaitProbe(const CaptureOptions& options, WaitSampleBuilder::Types types,
            std::span<const std::string_view> names)
      : Probe(KnownTypes(names), {{kSampleWait, names.front()}, {kSampleHolder, "lock_blame"}}),
        types_(types),
        rate_(StreamRate(options)),
        batch_length_(options.batch_length),
        builder_(types),
        schedule_(options.batch_length, std::random_device()()) {}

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
    if (types_.blame) programs_.push_back("on_waking");
    if (types_.offcpu || types_.lock || types_.blame) {
      programs_.insert(programs_.end(), {"on_contention_end", "on_contention_begin"});
    }
    for (const char* program : programs_) object.Enable(program);
    object.Enable("sweep_threads");
    object.Enable("read_sockets");
    return {};
  }

  Result<> Attach(BpfObject& object) override {
    object_ = &object;
    subjects_.emplace(object);
    tuning_ = &object.tuning();
    tuning_->shortest_swept_wait = kShortestSweptWait.count();
    for (int stream = 0; stream <= kStreamSpin; ++stream) {
      if (!Wants(static_cast<Stream>(stream))) continue;
      thresholds_.at(stream).emplace(object.tuning().thresholds[stream], kMinThreshold.count(),
                                     rate_, Monotonic::now());
    }
    RETURN_IF_ERROR(AttachHooks());
    ASSIGN_OR_RETURN(BpfLink iterator, object.Attach("sweep_threads"));
    sweep_.emplace(std::move(iterator));
    return {};
  }

  void Accept(const SampleRecord& record, RawSample sample,
              std::vector<RawSample>& samples) override {
    if (record.kind == kSampleHolder)
      return builder_.AddHolder(record.details[0], std::move(sample));
    AddWait(record, /*ended=*/true, std::move(sample), samples);
  }

  void SetRate(double share) override {
    ForEachThreshold([share](Threshold& threshold) { threshold.SetShare(share); });
  }

  double WatchSwitches(Instant start, double share) override {
    schedule_.BeginBatch(start, share);
    is_broken_ = false;
    return schedule_.share();
  }

  Duration hook_time() const override { return object_->SumOverCpus(&Counters::hook_nanos); }

  // A sweep at each end of the pause.
  Duration pause_cost() const override { return 2 * sweep_cost_; }

  void EndDrain(std::vector<RawSample>& samples) override {
    std::ranges::move(std::exchange(swept_, {}), std::back_inserter(samples));
    // Nobody will see the end of the waits that were going on.
    if (paused_at_) builder_.BlameUnknownHolder(*std::exchange(paused_at_, std::nullopt), samples);
  }

  Instant Maintain(Instant now) override {
    if (!std::exchange(started_, true)) Start();
    // A watched window early in the batch is no burst: the time without samples is still to come.
    const Instant counted = now + schedule_.unwatched();
    ForEachThreshold([counted](Threshold& threshold) { threshold.RaiseIfFlooded(counted); });
    if (is_watching() && !schedule_.Watches(now)) Pause();
    if (!is_watching() && !is_broken_ && schedule_.Watches(now)) Resume();
    return schedule_.NextChange(now);
  }

  void Flush(Instant now, std::vector<RawSample>& samples) override {
    if (is_watching()) Sweep(samples, now);
    builder_.BlameUnknownHolder(now - kHolderTimeout, samples);
    ForEachThreshold([now](Threshold& threshold) { threshold.Adjust(now); });
  }

  void Stop(std::vector<RawSample>& samples) override {
    if (is_watching()) SweepAll(samples);
    builder_.BlameUnknownHolder(Instant::max(), samples);
    Detach();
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
    return {};
  }

  // What begins a wait goes first, so that none is left half recorded.
  void Detach() {
    while (!links_.empty()) links_.pop_back();
  }

  void Pause() {
    SweepAll(swept_);
    Detach();
    paused_at_ = Monotonic::now();
  }

  void Resume() {
    tuning_->waits_are_stale = 1;
    Sweep(swept_);
    tuning_->waits_are_stale = 0;
    const Result<> attached = AttachHooks();
    if (attached) return;
    LogWarning("waits are not followed in this batch: {}", attached.error().message);
    Detach();
    is_broken_ = true;
  }

  bool is_watching() const { return !links_.empty(); }

  bool Wants(Stream stream) const {
    const bool locks = types_.lock || types_.blame;
    if (stream == kStreamRunqueue) return types_.runqueue;
    if (stream == kStreamSpin) return locks;
    // Some locks look like idle waits until their stacks have names.
    return types_.offcpu || (locks && (stream == kStreamLock || stream == kStreamIdle));
  }

  template <class Act>
  void ForEachThreshold(Act act) {
    for (auto& threshold : thresholds_) {
      if (threshold) act(*threshold);
    }
  }

  // The first sweep, once the targets are known, only finds their threads. Most will be asleep.
  void Start() {
    std::vector<RawSample> none;
    Sweep(none);
    for (const Stream stream : {kStreamNetwork, kStreamSleep, kStreamIdle, kStreamOtherWait}) {
      auto& threshold = thresholds_.at(stream);
      if (threshold)
        threshold->Expect(tuning_->threads_found, batch_length_.count(), batch_length_);
    }
  }

  // Reports the waits that are going on, up to `until`, which is just before now.
  void Sweep(std::vector<RawSample>& samples, Instant until = Monotonic::now()) {
    cut_threads_.clear();
    const Duration before = ThreadCpuTime();
    sweep_->Run([&](const SampleRecord& record, const RawSample& sample) {
      AddWait(record, /*ended=*/false, sample, samples, until);
    });
    sweep_cost_ = ThreadCpuTime() - before;
    last_cut_ = {until, Monotonic::now()};
  }

  void SweepAll(std::vector<RawSample>& samples) {
    tuning_->shortest_swept_wait = 0;
    Sweep(samples);
    tuning_->shortest_swept_wait = kShortestSweptWait.count();
  }

  // The sweep cuts each thread's wait at a slightly different moment. Moving those cuts to one
  // moment gives all resting threads the same time, span and value, which a store keeps once. What
  // one part of a wait loses the next gains. Returns the weight to match.
  std::uint64_t AlignCuts(bool ended, Instant until, std::uint64_t weight, WaitDetails& details,
                          RawSample& sample) {
    const bool is_exact = weight == SampledAmount(&details);
    const bool was_cut = cut_threads_.erase(sample.tid) != 0 || !ended;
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

  void AddWait(const SampleRecord& record, bool ended, RawSample sample,
               std::vector<RawSample>& samples, Instant until = {}) {
    auto details = std::bit_cast<WaitDetails>(record.details);
    auto& threshold = thresholds_.at(details.stream);
    if (record.weight != 0) threshold->Observe(SampledAmount(&details), record.weight);
    if (details.runnable_weight != 0) {
      thresholds_[kStreamRunqueue]->Observe(details.runnable, details.runnable_weight);
    }
    const auto scaled = [this](double weight) { return std::llround(weight / schedule_.share()); };
    details.runnable_weight = scaled(details.runnable_weight);
    std::uint64_t weight = record.weight;
    if (weight != 0 && details.stream != kStreamSpin) {
      weight = AlignCuts(ended, until, weight, details, sample);
    }
    subjects_->Describe(details.subject, sample.wait.emplace());
    builder_.AddWait(details, scaled(weight), ended, sample, samples);
  }

  WaitSampleBuilder::Types types_;
  double rate_;
  Duration batch_length_;
  WaitSampleBuilder builder_;
  WatchSchedule schedule_;
  std::vector<RawSample> swept_;  // At a pause, for the next Drain.
  std::optional<Instant> paused_at_;
  std::pair<Instant, Instant> last_cut_;  // The last sweep's `until`, and when it ended.
  std::unordered_set<int> cut_threads_;   // Those whose waits that sweep reported.
  Duration sweep_cost_{};                 // Of the latest.
  bool is_broken_ = false;
  bool needs_kprobe_ = false;
  bool started_ = false;
  std::vector<const char*> programs_;
  std::vector<BpfLink> links_;
  BpfObject* object_ = nullptr;
  Tuning* tuning_ = nullptr;
  std::array<std::optional<Threshold>, kStreamSpin + 1> thresholds_;  // By Stream.
  std::optional<ThreadSweep> sweep_;
  std::optional<WaitSubjects> subjects_;
};

}  // namespace

std::unique_ptr<Probe> MakeWaitProbe(const CaptureOptions& options, const TypePlan& plan) {
  const WaitSampleBuilder::Types types{plan.Wants("offcpu"), plan.Wants("runqueue"),
                                       plan.Wants("lock"), plan.Wants("lock_blame")};
  std::vector<std::string_view> names{"offcpu", "runqueue", "lock", "lock_blame"};
  std::erase_if(names, [&](std::string_view name) { return !plan.Wants(name); });
  return names.empty() ? nullptr : std::make_unique<WaitProbe>(options, types, names);
}

}  // namespace pilotlight
