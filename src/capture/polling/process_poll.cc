#include "capture/polling/process_poll.h"

#include <array>
#include <ctime>

#include "base/proc_fs.h"
#include "capture/sampling/tlab_source.h"
#include "profile/poll_failures.h"

namespace pilotlight {
namespace {

constexpr Duration kLongestPoll = 50ms;  // Of CPU time. Samples queue up in the kernel meanwhile.

std::shared_ptr<RawStack> ToRawStack(const PolledStack& polled) {
  auto stack = std::make_shared<RawStack>();
  stack->user = polled.native;
  stack->cut = polled.cut;
  stack->managed = std::make_unique<ManagedStack>();
  stack->managed->is_reusable = true;  // It is complete: no runtime has frames to merge into it.
  stack->managed->labels = polled.labels;
  stack->managed->placements.reserve(polled.managed.size());
  const auto root = static_cast<std::uint32_t>(polled.native.size());
  for (const auto& frame : polled.managed) stack->managed->placements.push_back({root, frame});
  return stack;
}

}  // namespace

ProcessPoll::ProcessPoll(const PollOutput& output, std::shared_ptr<Process> process, bool saw_start,
                         Instant since, Instant now, SampleMerger* merger)
    : output_(output),
      process_(std::move(process)),
      saw_start_(saw_start),
      since_(since),
      now_(now),
      merger_(merger),
      cpu_time_at_start_(ThreadCpuTime()),
      next_clock_check_(now + kLongestPoll) {
  if (merger_ != nullptr) merger_->BeginPoll(since, now);
}

// The thread's clock costs a system call, so it is read only once it can have run out.
bool ProcessPoll::IsOverdue() const {
  const Instant now = Monotonic::now();
  if (now < next_clock_check_) return false;
  next_clock_check_ = now + kLongestPoll - (ThreadCpuTime() - cpu_time_at_start_);
  return next_clock_check_ <= now;
}

void ProcessPoll::Add(PolledSample sample) {
  if (!sample.type.starts_with("__") && !Wants(sample.type)) return;
  if (merger_ != nullptr && SampleMerger::Merges(sample)) return merger_->Add(std::move(sample));
  std::shared_ptr<RawStack>& stack = stacks_[sample.stack];
  if (!stack) stack = sample.stack ? ToRawStack(*sample.stack) : ToRawStack({});
  RawSample raw{.time = now_,
                .type = sample.type,
                .value = sample.value,
                .earlier = sample.span.value_or(elapsed()),
                .span = sample.span.value_or(elapsed()),
                .pid = process_->pid,
                .tid = sample.tid,
                .stack = stack,
                .labels = std::move(sample.labels)};
  if (sample.lock != RuntimeAddress{}) {
    raw.wait = {.futex = sample.lock, .is_lock = true, .holder_unknown = !sample.stack};
  }
  // Attributing finds the thread's name, but costs more.
  AttributedSample attributed =
      sample.tid != 0
          ? output_.unwinder.Attribute(std::move(raw), now_)
          : AttributedSample{std::move(raw), process_, process_->space, process_->space_version};
  output_.unwinder.Add(std::move(attributed), now_);
}

void ProcessPoll::CountFailure(std::string_view type, std::string_view reason) {
  // It may have exited a moment ago, which is no failure.
  if (!Wants(type) || ReadProcLink(process_->pid, "exe").empty()) return;
  const std::array<LabelText, 3> labels{
      {{"runtime", runtime_}, {"type", type}, {"reason", reason}}};
  output_.batch.AddMeasure(measures::kPollFailures, 1, labels, process_);
}

void ProcessPoll::WatchTlabs(const std::shared_ptr<const TlabHooks>& hooks) {
  if (output_.tlabs == nullptr) return CountFailure("alloc", "that needs BPF and uprobes");
  const Space::Mapping* code = space().Find(hooks->in_new_tlab);
  if (code == nullptr || !code->file || space().Find(hooks->outside_tlab) != code) return;
  const auto open = [&] {
    const CodeFile& file = *code->file;
    const CodeMapping mapping{code->start, code->end, code->offset, file.inode, file.path};
    return file.binary ? file.binary : OpenMapped(mapping, process_->Tasks(process_->pid));
  };
  const std::string_view failure =
      output_.tlabs->WatchTlabs({process_->pid, hooks, code->ToFileOffset(hooks->in_new_tlab),
                                 code->ToFileOffset(hooks->outside_tlab), open});
  if (!failure.empty()) CountFailure("alloc", failure);
}

}  // namespace pilotlight
