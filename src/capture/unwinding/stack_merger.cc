#include "capture/unwinding/stack_merger.h"

#include <bpf/bpf.h>

#include <algorithm>

#include "base/proc_fs.h"
#include "runtimes/reader_source.h"

namespace pilotlight {
namespace {

RuntimeSample ForModules(const AttributedSample& sample) {
  RawStack& stack = *sample.raw.stack;
  if (!stack.managed) stack.managed = std::make_unique<ManagedStack>();
  return {stack, *sample.space, sample.raw.tid, sample.raw.time};
}

void MergeAll(ProcessRuntimes& runtimes, const RuntimeSample& sample) {
  if (runtimes.time_budget.is_spent()) {
    sample.managed().unread = true;
    sample.managed().is_reusable = false;
    return;
  }
  const Instant start = Monotonic::now();
  for (const auto& runtime : runtimes.attached()) runtime->MergeFrames(sample);
  runtimes.time_budget.Charge(Monotonic::now() - start);
}

// A preempted thread that is on a CPU again goes unnoticed, but its frames are then read much as a
// sample's would be, and must still fit the native ones.
bool HasMovedOn(const UserStack::Blocked& thread) {
  if (!thread.is_preempted) return HasRunSince(thread.tid, thread.switches);
  const std::string status = ReadProcFile(thread.tid, "status");
  return StatusNumber(status, "voluntary_ctxt_switches").value_or(0) +
             StatusNumber(status, "nonvoluntary_ctxt_switches").value_or(0) !=
         thread.switches;
}

}  // namespace

bool StackMerger::DetectRuntimes(const AttributedSample& sample, const IsLoading& is_loading,
                                 Instant now) {
  Process& process = *sample.process;
  if (process.is_kernel_thread) return true;
  if (!process.runtimes) {
    process.runtimes =
        std::make_shared<ProcessRuntimes>(process.pid, static_cast<RuntimeServices&>(*this));
    if (process.ended) process.runtimes->Close();
  }
  ProcessRuntimes& runtimes = *process.runtimes;
  if (!process.ended) runtimes.BeginSample(sample.raw.tid, sample.raw.process_key);
  runtimes.last_sampled = now;
  caches_.Enforce(now);
  const std::size_t before = runtimes.attached().size();
  bool loading = false;
  if (runtimes.scanned_version != process.space_version) {
    const auto offer = [&](const Space::Mapping& mapping) {
      loading |= is_loading(mapping);
      runtimes.Offer(*process.space, mapping);
    };
    if (process.exe) offer(*process.exe);
    for (const Space::Mapping& mapping : process.space->mappings()) {
      // Generated code is looked at now, while its process lives. The kernel's [vsyscall] page,
      // which every process has, is not such code.
      const bool is_generated = !mapping.file && mapping.start.value <= INT64_MAX;
      if (is_generated || IsRuntimeLibrary(mapping)) offer(mapping);
    }
    if (!loading) runtimes.scanned_version = process.space_version;
  }
  runtimes.Retry(*process.space, now);
  OnAttached(process, before);
  return !loading;
}

void StackMerger::OnAttached(const Process& process, std::size_t before) {
  if (process.runtimes->attached().size() == before) return;
  if (before == 0) caches_.Add(process.runtimes);
  // The kernel may have been told to treat a runtime's code as plain anonymous code.
  const bool owns_code = std::ranges::any_of(process.space->mappings(), [&](const auto& mapping) {
    return process.runtimes->OwnerOf(*process.space, mapping.start) != nullptr;
  });
  if (owns_code && tables_ != nullptr) tables_->Invalidate(process.process_key);
}

void StackMerger::RunReaders(const AttributedSample& sample) {
  const ProcessRuntimes* runtimes = sample.process->runtimes.get();
  RawStack& stack = *sample.raw.stack;
  RawStack::Unfinished& rest = *stack.rest;
  if (runtimes == nullptr || runtimes->attached().empty() || !stack.user.empty()) return;
  const auto ran = [](const auto& output) { return output.has_value(); };
  if (stack.managed && std::ranges::any_of(stack.managed->reader_output, ran)) return;

  ManagedStack& managed = ForModules(sample).managed();
  const ReaderSource source{rest.copy, runtimes->memory()};
  for (const auto& runtime : runtimes->attached()) {
    context_->thread = rest.state;
    context_->count = 0;
    context_->source = &source;
    if (const auto reader = runtime->RunReader(*context_, rest.blocked.has_value())) {
      managed.reader_output.at(*reader).emplace(context_->output,
                                                context_->output + context_->count);
    }
  }
  if (rest.blocked && std::ranges::any_of(managed.reader_output, ran) &&
      HasMovedOn(*rest.blocked)) {
    managed.reader_output = {};
  }
}

std::optional<Cut> StackMerger::Walk(Runtime& owner, const AttributedSample& sample) {
  RawStack& stack = *sample.raw.stack;
  TimeBudget& time_budget = sample.process->runtimes->time_budget;
  if (time_budget.is_spent()) {
    stack.user.push_back({FrameAddress(&stack.rest->state)});
    ForModules(sample).managed().unread = true;
    return Cut::kUnknownRuntime;
  }
  const std::size_t before = stack.user.size();
  const Instant start = Monotonic::now();
  const std::optional<Cut> cut = owner.Walk(ForModules(sample));
  time_budget.Charge(Monotonic::now() - start);
  if (!cut && stack.user.size() == before) return Cut::kUnknownRuntime;
  return cut;
}

void StackMerger::MergeFrames(const AttributedSample& sample, bool walked_here) {
  ProcessRuntimes* runtimes = sample.process->runtimes.get();
  if (runtimes == nullptr) return;
  RawStack& stack = *sample.raw.stack;
  if (walked_here) {
    const std::size_t before = runtimes->attached().size();
    const Space::Mapping* last = nullptr;
    for (const RuntimeAddress frame : stack.user) {
      const Space::Mapping* mapping = sample.space->Find(frame);
      if (mapping != nullptr && std::exchange(last, mapping) != mapping) {
        runtimes->Offer(*sample.space, *mapping);
      }
    }
    OnAttached(*sample.process, before);
  }
  ++runtimes->samples;
  if (runtimes->attached().empty()) return;
  runtimes->time_budget.AddSample();

  // A live block's stack comes again at each snapshot, without a time, long after it was taken.
  const bool is_replayed = sample.raw.time == Instant{} && !walked_here;
  if (!is_replayed && !(stack.managed && stack.managed->is_reusable)) {
    const RuntimeSample merged = ForModules(sample);
    ManagedStack& managed = merged.managed();
    if (!walked_here) managed = {std::move(managed.reader_output)};
    managed.is_reusable = true;
    MergeAll(*runtimes, merged);
    managed.is_reusable |= walked_here;  // Such a stack recurs only while its thread stays still.
    if (managed.is_reusable) managed.reader_output = {};
    std::ranges::stable_sort(managed.placements, {}, &Placement::depth);
    stack.resolved = {};
  }
  if (stack.managed && stack.managed->unread) ++runtimes->unread_samples;
}

void StackMerger::Publish(std::uint64_t process_key, const RuntimeLayouts* layouts) {
  if (bpf_ == nullptr) return;
  const int map = bpf_->MapFd("runtimes");
  if (layouts == nullptr) {
    if (published_.erase(process_key) != 0) bpf_map_delete_elem(map, &process_key);
  } else if (bpf_map_update_elem(map, &process_key, layouts, BPF_ANY) == 0) {
    published_.insert(process_key);
  }
  bpf_->tuning().runtime_count = published_.size();
}

}  // namespace pilotlight
