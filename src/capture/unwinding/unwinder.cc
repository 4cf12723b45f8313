#include "capture/unwinding/unwinder.h"

#include <algorithm>

#include "symbols/walk_cut.h"

namespace pilotlight {
namespace {

// How often the files of a stack that keeps recurring are looked at again.
constexpr Duration kRecheckInterval = 1s;
// Samples enter the batch this many at a time, so that its dictionary stays in the CPU's cache.
constexpr std::size_t kMaxFinished = 1024;

// The kernel walked by mappings that have changed since. Its steps hold up to the first frame in
// code that displaced other code; from there it used the wrong table.
std::shared_ptr<RawStack> TrustedPart(std::shared_ptr<RawStack> stack, const Space& space) {
  const auto suspect = std::ranges::find_if(stack->user, [&](RuntimeAddress frame) {
    const Space::Mapping* mapping = space.Find(frame);
    return mapping != nullptr && mapping->displaced_at != 0;
  });
  if (suspect == stack->user.end()) return stack;
  auto trusted = std::make_shared<RawStack>();
  trusted->user.assign(stack->user.begin(), suspect + 1);
  trusted->cut = Cut::kNoUnwindInfo;
  trusted->kernel = stack->kernel;
  trusted->kernel_link_register = stack->kernel_link_register;
  return trusted;
}

}  // namespace

Unwinder::Unwinder(ProcessTable& processes, CodeFiles& files, KernelTables* tables,
                   StackMerger& merger, Output output, std::uint64_t waiting_budget)
    : processes_(processes),
      files_(files),
      tables_(tables),
      merger_(merger),
      output_(std::move(output)),
      waiting_budget_(waiting_budget) {}

AttributedSample Unwinder::Attribute(RawSample raw, Instant now) {
  const std::shared_ptr<Process> process = processes_.Sampled(raw.pid, raw.tid);
  if (raw.thread_name.text().empty() && raw.tid != 0) {
    raw.thread_name = processes_.NameOfThread(*process, raw.tid);
  }
  if (process->name.text().empty()) process->name = raw.thread_name;
  if (const auto& rest = raw.stack->rest) {
    if (tables_ != nullptr && process->process_key != raw.process_key)
      tables_->Invalidate(process->process_key);
    process->process_key = raw.process_key;
    // Code can move without a record, by mremap.
    if (rest->state.origin == kFrameInterrupted && !process->space->Find({rest->state.pc})) {
      processes_.Rescan(*process, raw.tid, now);
    }
  }
  if (raw.stack->generation != 0 && !tables_->IsCurrent(raw.process_key, raw.stack->generation)) {
    raw.stack = TrustedPart(std::move(raw.stack), *process->space);
  }
  return {std::move(raw), process, process->space, process->space_version};
}

void Unwinder::Add(AttributedSample sample, Instant now) {
  if (Finish(sample, now)) return;
  const auto& rest = sample.raw.stack->rest;
  const std::size_t bytes = sizeof(Waiting) + (rest ? sizeof *rest + rest->copy.size() : 0);
  waiting_.push_back({std::move(sample), bytes});
  waiting_bytes_ += bytes;
  while (waiting_bytes_ > waiting_budget_) AbandonOldest();
}

void Unwinder::Resume(Instant now) {
  std::erase_if(waiting_, [&](Waiting& waiting) {
    if (!Finish(waiting.sample, now)) return false;
    waiting_bytes_ -= waiting.bytes;
    return true;
  });
}

void Unwinder::Abandon() {
  while (!waiting_.empty()) AbandonOldest();
}

void Unwinder::AbandonOldest() {
  const Waiting& oldest = waiting_.front();
  RawStack& stack = *oldest.sample.raw.stack;
  if (stack.rest) {
    stack.user.push_back({FrameAddress(&stack.rest->state)});
    stack.cut = Cut::kNoUnwindInfo;
    stack.rest.reset();
  }
  output_(oldest.sample);
  waiting_bytes_ -= oldest.bytes;
  waiting_.pop_front();
}

bool Unwinder::IsLoading(const Space::Mapping& mapping, const AttributedSample& sample,
                         Instant now) {
  if (!mapping.file) return false;
  files_.Prepare(mapping, sample.process->Tasks(sample.raw.tid), now);
  return mapping.file->state == CodeFile::State::kLoading;
}

// False if the sample has to wait.
bool Unwinder::Finish(AttributedSample& sample, Instant now) {
  RawStack& stack = *sample.raw.stack;
  // The executable's build id is a label.
  bool loading = sample.process->exe && IsLoading(*sample.process->exe, sample, now);
  const auto is_loading = [&](const Space::Mapping& mapping) {
    return IsLoading(mapping, sample, now);
  };
  if (!merger_.DetectRuntimes(sample, std::cref(is_loading), now)) return false;
  const bool walked_here = stack.rest != nullptr;
  if (walked_here) {
    if (!Walk(sample, now)) return false;
    merger_.MergeFrames(sample, /*walked_here=*/true);
    stack.rest.reset();
  }
  // The kernel may have walked by tables that we have unloaded since.
  if (now - stack.files_checked >= kRecheckInterval) {
    for (const RuntimeAddress frame : stack.user) {
      const Space::Mapping* mapping = sample.space->Find(frame);
      loading |= mapping != nullptr && IsLoading(*mapping, sample, now);
    }
  }
  if (loading) return false;
  if (now - stack.files_checked >= kRecheckInterval) stack.files_checked = now;
  if (!walked_here) merger_.MergeFrames(sample, /*walked_here=*/false);
  // A runtime's frames can be merged anew for a later sample, so they cannot be put off.
  if (stack.managed) {
    output_(sample);
  } else {
    finished_.push_back(std::move(sample));
    if (finished_.size() == kMaxFinished) Flush();
  }
  return true;
}

void Unwinder::Flush() {
  for (const AttributedSample& sample : finished_) output_(sample);
  finished_.clear();
}

bool Unwinder::Walk(AttributedSample& sample, Instant now) {
  const ProcessRuntimes* runtimes = sample.process->runtimes.get();
  const auto owner_of = [&](RuntimeAddress address) {
    return runtimes == nullptr ? nullptr : runtimes->OwnerOf(*sample.space, address);
  };
  const bool has_runtime = runtimes != nullptr && !runtimes->attached().empty();
  RawStack& stack = *sample.raw.stack;
  Runtime* owner = nullptr;
  const auto lookup = [&](RuntimeAddress address) -> RuleAnswer {
    owner = owner_of(address);
    if (owner != nullptr) return {RuleAnswer::Kind::kNotYet};
    const Space::Mapping* mapping = sample.space->Find(address);
    if (mapping == nullptr) return {RuleAnswer::Kind::kNotCode};
    if (IsLoading(*mapping, sample, now)) return {RuleAnswer::Kind::kNotYet};
    const CodeFile* file = mapping->file.get();
    const auto elf = file ? file->ToElfAddress(mapping->ToFileOffset(address)) : std::nullopt;
    const UnwindRule rule = elf ? file->image->table.RuleAt(*elf) : UnwindRule{};
    if (has_runtime && rule.kind == kUnwindNone) {
      stack.rest->tableless_frames.emplace_back(stack.user.size(),
                                                TablelessFrameAt(&stack.rest->state));
    }
    return {RuleAnswer::Kind::kCode, rule};
  };
  merger_.RunReaders(sample);
  std::optional<Cut> cut;
  while (!cut) {
    const WalkEnd end = WalkStack(stack.rest->state, stack.rest->copy, lookup, stack.user);
    if (end == WalkEnd::kPaused && owner == nullptr) return false;
    cut = end == WalkEnd::kPaused ? merger_.Walk(*owner, sample) : CutOf(end);
  }
  stack.cut = *cut;
  if (tables_ != nullptr) {
    tables_->LoadFor(*sample.process,
                     {stack.user.begin(), std::ranges::find_if(stack.user, owner_of)}, now);
  }
  return true;
}

}  // namespace pilotlight
