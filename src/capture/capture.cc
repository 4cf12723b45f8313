#include "capture/capture.h"

#include <malloc.h>
#include <poll.h>

#include <algorithm>

#include "base/log.h"
#include "capture/batch/batch_writer.h"
#include "capture/batch/heap/heap_tracker.h"
#include "capture/batch/resource_meter.h"
#include "capture/budget/capture_health.h"
#include "capture/budget/drain_schedule.h"
#include "capture/open_sampler.h"
#include "capture/polling/runtime_poller.h"
#include "capture/process/target_tracker.h"
#include "capture/sampling/bpf/waits/socket_reader.h"
#include "capture/sampling/perf/cpu_hotplug.h"
#include "capture/sampling/perf/process_events.h"
#include "capture/sampling/target.h"
#include "capture/sampling/tlab_source.h"
#include "capture/sampling/type_plan.h"
#include "capture/unwinding/unwinder.h"
#include "capture/waits/wait_tracker.h"
#include "profile/measures.h"

namespace pilotlight {
namespace {

constexpr int kMinDrainsPerBatch = 5;
constexpr Duration kFinalTableTimeout = 60s;
constexpr Duration kTrimInterval = 15s;  // Pages that are given back must be faulted in again.

WorkerOptions WorkerOptionsFor(const CaptureOptions& options) {
  // Without its table, every stack through a binary is cut. That is too dear a way to save memory.
  constexpr std::uint64_t kMinForTables = 128 << 20;
  WorkerOptions worker{.cache_dir = options.cache_dir, .added_dirs = options.added_dirs};
  if (options.workers_within_budget) {
    worker.memory_limit = options.memory_budget / 2;
    worker.min_table_memory = kMinForTables;
  }
  return worker;
}

class RunningCapture final : public Capture {
 public:
  RunningCapture(const CaptureOptions& options, Sink& sink, std::unique_ptr<SymbolWorker> worker,
                 CpuHotplug cpus, OpenedSampler opened, std::unique_ptr<KernelTables> tables,
                 PerfStream process_events, std::optional<EventCounters> counters, Instant start)
      : options_(options),
        worker_(std::move(worker)),
        cpus_(std::move(cpus)),
        sampler_(std::move(opened.sampler)),
        tables_(std::move(tables)),
        process_events_(std::move(process_events)),
        files_(*worker_, options.memory_budget / 4),
        merger_(sampler_.bpf, tables_.get(), options.memory_budget / 4),
        processes_(files_,
                   [this](const Process& process) {
                     if (tables_) tables_->Invalidate(process.process_key);
                     if (process.ended && process.runtimes) process.runtimes->Close();
                   }),
        targets_(options.target, sampler_, process_events_, processes_),
        batch_(std::move(opened.types), options.labels, start, options.marks_pods),
        unwinder_(
            processes_, files_, tables_.get(), merger_,
            [this](const AttributedSample& sample) {
              if (sample.raw.type.empty()) return;  // It was unwound for its stack alone.
              if (!waits_ || !waits_->Absorb(sample)) batch_.Add(sample);
              if (sample.raw.stack->managed) poller_.Notice(sample.process);
              if (sample.raw.wait && sample.raw.wait->target == kOnEpoll) {
                poller_.NoticeEventLoop(sample.process, sample.raw.tid);
              }
            },
            options.memory_budget / 4),
        heaps_(options, sampler_, processes_, files_, unwinder_),
        resources_(processes_),
        sockets_(sampler_.bpf),
        poller_(options, processes_, files_, merger_,
                {unwinder_, batch_, sockets_, sampler_.Find<TlabSource>()}, start),
        health_(options, sampler_, *worker_, std::move(counters)),
        writer_(*worker_, sink, options.outlive_sink_errors),
        schedule_(options.batch_length / kMinDrainsPerBatch),
        start_(start),
        batch_start_(start) {
    if (auto* source = sampler_.Find<WaitSource>()) {
      waits_.emplace(options, *source, targets_, processes_, unwinder_, [this] { CatchUp(); });
    }
  }

  Result<> FindMembers() {
    RETURN_IF_ERROR(targets_.Start());
    heaps_.Start(start_);
    sampler_.Maintain(Monotonic::now());
    return {};
  }

  Result<std::optional<int>> Run(std::span<const int> descriptors,
                                 std::optional<Duration> limit) override {
    const Instant end = limit ? Monotonic::now() + *limit : Instant::max();
    for (;;) {
      const Instant now = Monotonic::now();
      if (now >= end) return std::nullopt;
      if (now >= batch_start_ + options_.batch_length) {
        EndBatch(now);
        RETURN_IF_ERROR(writer_.Check());
      } else if (now >= schedule_.next_drain()) {
        Drain(now, now - DrainSchedule::kOrderingSlack);
        schedule_.DrainBy(targets_.Refresh(now));
      }
      AddCpus(cpus_.TakeNewCpus(now), now);
      const Instant next_look = waits_ ? waits_->Maintain(now) : Instant::max();
      const Instant due = std::min({end, next_look, schedule_.next_drain(), sampler_.Maintain(now),
                                    poller_.Maintain(now), batch_start_ + options_.batch_length});
      if (const auto ready = Wait(descriptors, due)) return ready;
    }
  }

  Result<> Finish() override {
    const Instant end = Monotonic::now();
    sampler_.Stop(samples_);
    Drain(end, Instant::max());
    heaps_.Finish(end);
    poller_.Flush(end);
    if (waits_) waits_->Flush(end, /*is_last=*/true);
    process_events_.Stop();
    while (!unwinder_.idle() && Monotonic::now() < end + kFinalTableTimeout) {
      if (files_.Collect(1s)) unwinder_.Resume(Monotonic::now());
    }
    unwinder_.Abandon();
    if (options_.target.kind == Target::Kind::kCommand) {
      batch_.AddMeasure(measures::kElapsed, (end - start_).count());
    }
    WriteBatch(end, /*is_last=*/true);
    return writer_.Finish();
  }

 private:
  // Returns the caller's descriptor that is readable, if one is.
  std::optional<int> Wait(std::span<const int> descriptors, Instant due) {
    std::vector<pollfd> watched;
    const auto watch = [&watched](std::span<const int> fds) {
      for (const int fd : fds) watched.push_back({.fd = fd, .events = POLLIN});
    };
    watch(descriptors);
    watch(sampler_.descriptors());
    watch(std::array{files_.descriptor()});
    const auto first_event_ring = std::ssize(watched);
    const Instant now = Monotonic::now();
    if (now >= schedule_.gathering_end()) {
      watch(process_events_.descriptors());
    } else {
      due = std::min(due, schedule_.gathering_end());
    }

    const Duration wait = std::max(due - now, Duration::zero());
    const timespec timeout{wait / 1s, (wait % 1s).count()};
    if (ppoll(watched.data(), watched.size(), &timeout, nullptr) <= 0) return std::nullopt;
    const auto ready = std::ranges::find_if(watched, &pollfd::revents);
    if (ready - watched.begin() < std::ssize(descriptors)) return ready->fd;
    const bool any_records = DrainProcessEvents(process_events_, events_);
    if (ready - watched.begin() < first_event_ring || !events_.empty()) {
      schedule_.DrainBy(now);
    } else if (any_records) {
      schedule_.OnForeignEvents(Monotonic::now());
    }
    return std::nullopt;
  }

  // Applies samples and process events up to `horizon`, merged in time order. The samples are
  // fetched first: whatever preceded one of them can be read by then.
  void Drain(Instant now, Instant horizon) {
    sampler_.Drain(samples_);
    DrainProcessEvents(process_events_, events_);
    if (!std::ranges::is_sorted(samples_, {}, &RawSample::time)) {
      std::ranges::stable_sort(samples_, {}, &RawSample::time);
    }
    std::ranges::stable_sort(events_, {}, &ProcessEvent::time);

    auto event = events_.begin();
    const auto apply_events_until = [&](Instant time) {
      for (; event != events_.end() && event->time <= time; ++event) {
        targets_.Apply(*event);
        processes_.Apply(*event);
        heaps_.Apply(*event, now);
        poller_.Apply(*event);
      }
    };
    auto sample = samples_.begin();
    for (; sample != samples_.end() && sample->time <= horizon; ++sample) {
      apply_events_until(sample->time);
      if (sample->type == "cpu") health_.CountInterrupt();
      if (!targets_.Includes(sample->pid)) continue;
      AttributedSample attributed = unwinder_.Attribute(std::move(*sample), now);
      if (attributed.raw.allocation) {
        heaps_.Add(std::move(attributed), now);
      } else {
        unwinder_.Add(std::move(attributed), now);
      }
    }
    apply_events_until(horizon);
    const bool applied_any = event != events_.begin();
    samples_.erase(samples_.begin(), sample);
    events_.erase(events_.begin(), event);

    if (files_.Collect()) unwinder_.Resume(now);
    schedule_.OnDrain(now, {applied_any, !events_.empty(), merger_.TakeDrainSoon()});
    schedule_.DrainBy(heaps_.Maintain(now));
  }

  // Before a stack is unwound out of turn.
  void CatchUp() {
    DrainProcessEvents(process_events_, events_);
    if (!events_.empty()) Drain(Monotonic::now(), Monotonic::now());
  }

  void AddCpus(std::span<const int> arrivals, Instant now) {
    if (arrivals.empty()) return;
    for (const int cpu : arrivals) {
      Result<> added = process_events_.AddCpu(cpu);
      if (added) added = sampler_.AddCpu(cpu);
      if (!added) LogWarning("CPU {} is not sampled: {}", cpu, added.error().message);
    }
    // What processes did there until now has left no records.
    events_.push_back({.time = now, .kind = ProcessEvent::Kind::kRecordsLost});
    targets_.CatchUp();
  }

  void EndBatch(Instant now) {
    sampler_.Flush(now, samples_);
    Drain(now, Monotonic::now());
    heaps_.Flush(now);
    poller_.Flush(now);
    if (waits_) waits_->Flush(now, /*is_last=*/false);
    WriteBatch(now, /*is_last=*/false);
    processes_.Sweep(now);
    process_events_.Sweep();
    if (now < next_trim_) return;
    next_trim_ = now + kTrimInterval;
    files_.Sweep(now);
    malloc_trim(0);  // A burst of stack copies should not stay on our account.
  }

  void WriteBatch(Instant end, bool is_last) {
    unwinder_.Flush();
    if (waits_) waits_->Blame(end, is_last);
    unwinder_.Flush();
    LostSamples lost = writer_.TakeLost();
    for (const auto& [type, count] : sampler_.TakeLost()) lost[{type, "buffer_full"}] += count;
    if (const auto dropped = heaps_.TakeLost()) lost[{"heap", "buffer_full"}] += dropped;
    batch_.AddRuntimeMeasures();
    resources_.Report(end, batch_);
    health_.Report(end, end - batch_start_, lost, batch_);
    poller_.SetPace(health_.pace());
    if (waits_) waits_->SetPace(health_.pace());
    writer_.Write(batch_.Take(end));
    batch_start_ = end;
  }

  CaptureOptions options_;
  std::unique_ptr<SymbolWorker> worker_;
  CpuHotplug cpus_;
  Sampler sampler_;
  std::unique_ptr<KernelTables> tables_;  // Null if no stack is unwound in the kernel.
  PerfStream process_events_;
  CodeFiles files_;
  StackMerger merger_;
  ProcessTable processes_;
  TargetTracker targets_;
  BatchBuilder batch_;
  Unwinder unwinder_;
  HeapTracker heaps_;
  ResourceMeter resources_;
  SocketReader sockets_;
  RuntimePoller poller_;
  std::optional<WaitTracker> waits_;
  CaptureHealth health_;
  BatchWriter writer_;
  DrainSchedule schedule_;

  std::vector<RawSample> samples_;
  std::vector<ProcessEvent> events_;
  Instant start_;
  Instant batch_start_;
  Instant next_trim_;
};

}  // namespace

Result<> Capture::Check(const CaptureOptions& options) {
  RETURN_IF_ERROR(TypePlan::For(options));
  RETURN_IF_ERROR(CheckTarget(options.target));
  if (ProbePerfRights() != PerfRights::kNone) return {};
  return Fail(ErrorCode::kDenied, "the kernel does not let this user sample; {}", PerfRemedy());
}

Result<std::unique_ptr<Capture>> Capture::Start(const CaptureOptions& options, Sink& sink) {
  RETURN_IF_ERROR(Check(options));
  RaiseDescriptorLimit();
  mallopt(M_ARENA_MAX, 1);  // Our threads rarely run together, and each arena keeps its own slack.
  ASSIGN_OR_RETURN(auto worker, SymbolWorker::Start(WorkerOptionsFor(options)));
  CpuHotplug cpus;
  ASSIGN_OR_RETURN(OpenedSampler opened, OpenSampler(options));
  ASSIGN_OR_RETURN(PerfStream process_events, OpenProcessEvents(opened.scope));
  std::unique_ptr<KernelTables> tables;
  if (BpfObject* bpf = opened.sampler.bpf;
      bpf != nullptr && options.unwind == UnwindMode::kKernel) {
    ASSIGN_OR_RETURN(CodePages pages, CodePages::Open(*bpf));
    tables = std::make_unique<KernelTables>(bpf->MapFd("spaces"), std::move(pages));
  }
  std::optional<EventCounters> counters;
  if (options.count_events) {
    auto* totals = opened.sampler.Find<CountSource>();
    auto counting = EventCounters::Open(
        options.target, totals != nullptr ? totals->ReadCounts() : std::vector<Count>());
    if (counting) counters = std::move(*counting);
  }

  const std::string notice = opened.notice;
  auto capture = std::make_unique<RunningCapture>(
      options, sink, std::move(worker), std::move(cpus), std::move(opened), std::move(tables),
      std::move(process_events), std::move(counters), Monotonic::now());
  RETURN_IF_ERROR(capture->FindMembers());
  if (!notice.empty()) LogInfo("note: {}", notice);
  return capture;
}

}  // namespace pilotlight
