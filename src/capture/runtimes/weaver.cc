#include "capture/runtimes/weaver.h"

#include <algorithm>

#include "capture/probes/kernel_tables.h"
#include "capture/process/proc_fs.h"
#include "capture/runtimes/note_source.h"
#include "profile/measures.h"

namespace pilotlight {
namespace {

RuntimeSample ForModules(const WalkedSample& sample) {
  RawStack& stack = *sample.raw.stack;
  if (!stack.managed) stack.managed = std::make_unique<ManagedParts>();
  return {stack, *sample.space, sample.raw.tid, sample.raw.time};
}

void WeaveAll(ProcessRuntimes& runtimes, const RuntimeSample& sample) {
  if (runtimes.allowance.is_spent()) {
    sample.managed().unread = true;
    sample.managed().settled = false;
    return;
  }
  const Instant start = Monotonic::now();
  for (const auto& runtime : runtimes.attached()) runtime->Weave(sample);
  runtimes.allowance.Charge(Monotonic::now() - start);
}

}  // namespace

bool Weaver::Survey(const WalkedSample& sample, const IsLoading& is_loading, Instant now) {
  Process& process = *sample.process;
  if (process.is_kernel_thread) return true;
  if (!process.runtimes) {
    process.runtimes =
        std::make_shared<ProcessRuntimes>(process.pid, static_cast<RuntimeServices&>(*this));
    if (process.ended) process.runtimes->Close();
  }
  ProcessRuntimes& runtimes = *process.runtimes;
  if (!process.ended) runtimes.Meet(sample.raw.tid, sample.raw.space_key);
  runtimes.last_sampled = now;
  caches_.Enforce(now);
  const std::size_t before = runtimes.attached().size();
  bool loading = false;
  if (runtimes.surveyed_version != process.space_version) {
    const auto offer = [&](const Space::Mapping& mapping) {
      loading |= is_loading(mapping);
      runtimes.Offer(*process.space, mapping);
    };
    if (process.exe) offer(*process.exe);
    for (const Space::Mapping& mapping : process.space->mappings()) {
      // Generated code too, while its process lives. All have the kernel's [vsyscall] page.
      const bool is_generated = !mapping.file && mapping.start.value <= INT64_MAX;
      if (is_generated || IsRuntimeLibrary(mapping)) offer(mapping);
    }
    if (!loading) runtimes.surveyed_version = process.space_version;
  }
  runtimes.Retry(*process.space, now);
  NoteAttached(process, before);
  return !loading;
}

void Weaver::NoteAttached(const Process& process, std::size_t before) {
  if (process.runtimes->attached().size() == before) return;
  if (before == 0) caches_.Add(process.runtimes);
  // The kernel may have been taught to take a runtime's code for plain anonymous code.
  const bool owns_code = std::ranges::any_of(process.space->mappings(), [&](const auto& mapping) {
    return process.runtimes->OwnerOf(mapping.start) != nullptr;
  });
  if (owns_code && sampler_.tables() != nullptr) sampler_.tables()->Retire(process.space_key);
}

void Weaver::TakeNotes(const WalkedSample& sample) {
  const ProcessRuntimes* runtimes = sample.process->runtimes.get();
  RawStack& stack = *sample.raw.stack;
  RawStack::Unfinished& rest = *stack.rest;
  if (runtimes == nullptr || runtimes->attached().empty() || !stack.user.empty()) return;
  const auto ran = [](const auto& notes) { return notes.has_value(); };
  if (stack.managed && std::ranges::any_of(stack.managed->notes, ran)) return;

  ManagedParts& managed = ForModules(sample).managed();
  const NoteSource source{rest.copy, runtimes->memory()};
  for (const auto& runtime : runtimes->attached()) {
    taker_->thread = rest.state;
    taker_->count = 0;
    taker_->source = &source;
    if (const auto reader = runtime->TakeNotes(*taker_, rest.blocked.has_value())) {
      managed.notes.at(*reader).emplace(taker_->notes, taker_->notes + taker_->count);
    }
  }
  if (rest.blocked && std::ranges::any_of(managed.notes, ran) &&
      HasRunSince(rest.blocked->tid, rest.blocked->switches)) {
    managed.notes = {};
  }
}

std::optional<Cut> Weaver::Walk(Runtime& owner, const WalkedSample& sample) {
  RawStack& stack = *sample.raw.stack;
  TimeAllowance& allowance = sample.process->runtimes->allowance;
  if (allowance.is_spent()) {
    stack.user.push_back({FrameAddress(&stack.rest->state)});
    ForModules(sample).managed().unread = true;
    return Cut::kUnknownRuntime;
  }
  const std::size_t before = stack.user.size();
  const Instant start = Monotonic::now();
  const std::optional<Cut> cut = owner.Walk(ForModules(sample));
  allowance.Charge(Monotonic::now() - start);
  if (!cut && stack.user.size() == before) return Cut::kUnknownRuntime;
  return cut;
}

void Weaver::Weave(const WalkedSample& sample, bool walked_here) {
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
    NoteAttached(*sample.process, before);
  }
  ++runtimes->samples;
  if (runtimes->attached().empty()) return;
  runtimes->allowance.EarnSample();

  // A live block's stack comes again at each snapshot, without a time, long after it was taken.
  const bool is_replayed = sample.raw.time == Instant{} && !walked_here;
  if (!is_replayed && !(stack.managed && stack.managed->settled)) {
    const RuntimeSample woven = ForModules(sample);
    ManagedParts& managed = woven.managed();
    if (!walked_here) managed = {std::move(managed.notes)};
    managed.settled = true;
    WeaveAll(*runtimes, woven);
    managed.settled |= walked_here;  // Such a stack recurs only while its thread stays still.
    if (managed.settled) managed.notes = {};
    std::ranges::stable_sort(managed.placements, {}, &Placement::depth);
    stack.resolved = {};
  }
  if (stack.managed && stack.managed->unread) ++runtimes->unread_samples;
}

void Weaver::Publish(std::uint64_t space_key, const RuntimeLayouts* layouts) {
  sampler_.PublishRuntimes(space_key, layouts);
}

void Weaver::Report(BatchBuilder& batch) {
  for (const auto& process : batch.processes()) {
    ProcessRuntimes* runtimes = process->runtimes.get();
    if (runtimes == nullptr) continue;
    const std::uint64_t samples = std::exchange(runtimes->samples, 0);
    const std::uint64_t unread = std::exchange(runtimes->unread_samples, 0);
    const auto add = [&](std::string_view runtime, std::string_view outcome, std::uint64_t count) {
      const std::array<LabelText, 2> labels{{{"runtime", runtime}, {"outcome", outcome}}};
      if (count != 0 && !runtime.empty()) {
        batch.AddMeasure(measures::kRuntimeSamples, count, labels, process);
      }
    };
    for (const auto& runtime : runtimes->attached()) {
      add(runtime->name(), measures::kRuntimeRead, samples - unread);
      add(runtime->name(), measures::kRuntimeUnread, unread);
    }
    for (const auto& [runtime, reason] : runtimes->refusals()) add(runtime, reason, samples);
  }
}

}  // namespace pilotlight

int ReadProcess(NoteTaker* taker, void* to, __u32 size, __u64 address) {
  const auto& source = *static_cast<const pilotlight::NoteSource*>(taker->source);
  const std::span bytes(static_cast<char*>(to), size);
  if (source.stack.Read({address}, bytes)) return 1;
  return source.memory.ReadSome(address, bytes) == size;
}
