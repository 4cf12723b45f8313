#include "capture/polling/runtime_poller.h"

#include <algorithm>

#include "base/proc_fs.h"
#include "profile/memory_types.h"

namespace pilotlight {
namespace {

constexpr Duration kTaskGap = 25ms;
constexpr Duration kTaskGapWithinBudget = 200ms;
constexpr double kBudgetShare = 0.1;
constexpr double kMaxCpuShare = 0.05;  // Polls hold up the draining of samples.
constexpr Duration kSearchGapWhileLoading = 100ms;
constexpr Duration kShortestMemoryGap = 20ms;

bool CollectsAny(const BatchBuilder& batch, std::initializer_list<std::string_view> types) {
  return std::ranges::any_of(types, [&](std::string_view type) { return batch.Collects(type); });
}

double AvailableShare(const CaptureOptions& options) {
  if (!options.overhead_budget) return kMaxCpuShare;
  const auto cpus = static_cast<double>(OnlineCpus().size());
  return std::min(*options.overhead_budget * kBudgetShare * cpus, kMaxCpuShare);
}

}  // namespace

RuntimePoller::RuntimePoller(const CaptureOptions& options, ProcessTable& processes,
                             CodeFiles& files, StackMerger& merger, PollOutput output,
                             Instant start)
    : processes_(processes),
      files_(files),
      merger_(merger),
      output_(output),
      wants_tasks_(
          CollectsAny(output_.batch, {"offcpu", "lock", "lock_blame", memory_types::kTasks})),
      wants_memory_(CollectsAny(output_.batch, {"alloc", "heap", memory_types::kLiveHeap})),
      usual_task_gap_(options.overhead_budget ? kTaskGapWithinBudget : kTaskGap),
      task_gap_(usual_task_gap_),
      batch_length_(options.batch_length),
      available_(AvailableShare(options)),
      fair_share_(available_),
      // A command is still a copy of ourselves.
      next_search_(options.target.kind == Target::Kind::kCommand ? start + batch_length_ : start) {
  if (!wants_tasks_ && !wants_memory_) next_search_ = Instant::max();
}

void RuntimePoller::Apply(const ProcessEvent& event) {
  // A forked child has its parent's counters, so only exec is a start.
  if (event.kind != ProcessEvent::Kind::kExec || (!wants_tasks_ && !wants_memory_)) return;
  const auto process = processes_.all().find(event.pid);
  if (process == processes_.all().end()) return;
  started_.emplace(process->second, event.time);
  // Where no sample will announce it, as under `-t heap`.
  if (!output_.batch.Collects("cpu")) {
    next_search_ = std::min(next_search_, event.time + kSearchGapWhileLoading);
  }
}

void RuntimePoller::Notice(const std::shared_ptr<Process>& process) {
  if (!wants_tasks_ && !wants_memory_) return;
  if (!process->runtimes || process->runtimes->attached().empty() || process->ended) return;
  Follow(process);
}

void RuntimePoller::NoticeEventLoop(const std::shared_ptr<Process>& process, int tid) {
  if (!output_.batch.Collects("offcpu") || !process->runtimes || process->ended) return;
  Polled& polled = Follow(process);
  if (!polled.replies) polled.replies.emplace();
  if (!polled.loops.AddThread(tid) || std::exchange(polled.has_tasks, true)) return;
  polled.tasks.last = Monotonic::now();
  next_round_ = std::min(next_round_, polled.tasks.last);
}

RuntimePoller::Polled& RuntimePoller::Follow(const std::shared_ptr<Process>& process) {
  if (const auto found = polled_.find(process); found != polled_.end()) return found->second;
  const Instant now = Monotonic::now();
  const auto started = started_.find(process);
  const bool saw_start = started != started_.end();
  next_round_ = std::min(next_round_, now);
  return polled_[process] = {.tasks = {now},
                             .memory = {saw_start ? started->second : now},
                             .found = now,
                             .saw_start = saw_start};
}

// Finds the runtimes of processes that have not been sampled, since they hardly run.
void RuntimePoller::Search(Instant now) {
  next_search_ = now + batch_length_;
  for (const auto& [pid, process] : processes_.all()) {
    if (process->is_kernel_thread || process->exited || !process->exe) continue;
    const auto is_loading = [&, &owner = *process](const Space::Mapping& mapping) {
      if (!mapping.file) return false;
      files_.Prepare(mapping, owner.Tasks(owner.pid), now);
      return mapping.file->state == CodeFile::State::kLoading;
    };
    if (!merger_.DetectRuntimes({{.pid = pid}, process}, std::cref(is_loading), now)) {
      next_search_ = now + kSearchGapWhileLoading;
    }
    Notice(process);
  }
}

Instant RuntimePoller::Maintain(Instant now) {
  if (now >= next_search_) Search(now);
  if (now < next_round_) return std::min(next_round_, next_search_);

  // All are polled in the same rounds, since waking up costs as much as a poll.
  bool any_next = false;
  for (auto& [process, polled] : polled_) {
    if (process->ended) continue;
    // At once, for a baseline. Then often while it is young, so that a short run has a history.
    const Duration memory_gap = std::max((now - polled.found) / 4, kShortestMemoryGap);
    const bool is_young = wants_memory_ && polled.saw_start && memory_gap < batch_length_ / 2;
    const Duration affordable = polled.memory.cost.GapWithin(fair_share_, memory_gap);
    if (wants_memory_ && (polled.memory.last <= polled.found ||
                          (is_young && now - polled.memory.last >= affordable))) {
      PollMemory(process, polled);
    }
    const Duration gap = polled.tasks.cost.GapWithin(fair_share_, task_gap_);
    if (wants_tasks_ && polled.has_tasks && now - polled.tasks.last >= gap - task_gap_) {
      PollTasks(process, polled);
    }
    any_next |= is_young || (wants_tasks_ && polled.has_tasks);
  }
  // At random, so that no periodic job stays in step.
  const double stretch = std::uniform_real_distribution(0.5, 1.5)(random_);
  next_round_ =
      any_next ? now + std::chrono::duration_cast<Duration>(task_gap_ * stretch) : Instant::max();
  return std::min(next_round_, next_search_);
}

void RuntimePoller::SetPace(double pace) {
  // Any slower, and a loop that is blocked for a second could go unseen.
  task_gap_ = std::chrono::duration_cast<Duration>(usual_task_gap_ / std::max(pace, 0.5));
}

void RuntimePoller::Flush(Instant now) {
  for (auto& [process, polled] : polled_) AddMerged(process, polled);
  const auto has_ended = [](const auto& entry) { return entry.first->ended; };
  std::erase_if(polled_, has_ended);
  std::erase_if(started_, has_ended);
  for (auto& [process, polled] : polled_) {
    const Duration gap = polled.memory.cost.GapWithin(fair_share_, batch_length_);
    if (wants_memory_ && now - polled.memory.last >= gap - batch_length_) {
      PollMemory(process, polled);
    }
    if (wants_tasks_ && !polled.has_tasks) {
      polled.tasks.last = now - task_gap_;  // Nothing is known of the time before.
      PollTasks(process, polled);
      if (polled.has_tasks) next_round_ = std::min(next_round_, now + task_gap_);
    }
  }
  ShareOutTime();
}

template <class Call>
void RuntimePoller::Run(const std::shared_ptr<Process>& process, const Polled& polled,
                        Schedule& schedule, SampleMerger* merger, Call call) {
  const Duration before = ThreadCpuTime();
  const Instant now = Monotonic::now();
  if (!process->identity) processes_.Sampled(process->pid, process->pid);
  ProcessRuntimes& runtimes = *process->runtimes;
  runtimes.BeginSample(/*tid=*/0, /*process_key=*/0);
  ProcessPoll poll(output_, process, polled.saw_start, std::exchange(schedule.last, now), now,
                   merger);
  // Adding a sample can attach another runtime.
  std::vector<Runtime*> attached(runtimes.attached().size());
  std::ranges::transform(runtimes.attached(), attached.begin(), &std::unique_ptr<Runtime>::get);
  const std::uint64_t samples = runtimes.samples;
  call(attached, poll);
  runtimes.samples = samples;  // It counts those of threads.
  schedule.cost.Add(ThreadCpuTime() - before);
}

void RuntimePoller::AddMerged(const std::shared_ptr<Process>& process, Polled& polled) {
  const Instant since = polled.merger.since();
  if (since == polled.merger.until()) return;
  ProcessPoll poll(output_, process, polled.saw_start, since, polled.merger.until());
  const std::uint64_t samples = process->runtimes->samples;
  for (PolledSample& sample : polled.merger.Take()) poll.Add(std::move(sample));
  process->runtimes->samples = samples;
}

void RuntimePoller::PollTasks(const std::shared_ptr<Process>& process, Polled& polled) {
  Run(process, polled, polled.tasks, &polled.merger, [&](const auto& runtimes, ProcessPoll& poll) {
    bool has_tasks = false;
    for (Runtime* runtime : runtimes) {
      poll.BeginRuntime(runtime->name());
      has_tasks |= runtime->PollTasks(poll);
    }
    // Where tasks are listed, they are what awaits the replies.
    if (!has_tasks && polled.replies) {
      has_tasks = polled.replies->PollReplies(process->pid, output_.sockets, poll);
    }
    polled.has_tasks = polled.loops.PollLoops(process->runtimes->memory(), poll) || has_tasks;
  });
}

void RuntimePoller::PollMemory(const std::shared_ptr<Process>& process, Polled& polled) {
  Run(process, polled, polled.memory, nullptr, [](const auto& runtimes, ProcessPoll& poll) {
    for (Runtime* runtime : runtimes) {
      poll.BeginRuntime(runtime->name());
      runtime->PollMemory(poll);
    }
  });
}

void RuntimePoller::ShareOutTime() {
  std::vector<double> asked;
  asked.reserve(2 * polled_.size());
  for (const auto& [process, polled] : polled_) {
    asked.push_back(polled.tasks.cost.ShareAt(polled.has_tasks ? task_gap_ : batch_length_));
    asked.push_back(polled.memory.cost.ShareAt(batch_length_));
  }
  fair_share_ = FairShare(std::move(asked), available_);
}

}  // namespace pilotlight
