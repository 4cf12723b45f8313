#include "capture/batch/heap/allocation_stacks.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/hash.h"

namespace pilotlight {

std::uint64_t StackDigest(const RawStack& stack) {
  if (stack.rest) return reinterpret_cast<std::uintptr_t>(&stack);
  auto digest = static_cast<std::uint64_t>(stack.cut);
  for (const RuntimeAddress frame : stack.user) digest = MixHash(digest, frame.value);
  if (!stack.managed) return digest;
  for (const auto& [depth, frame, is_caller] : stack.managed->placements) {
    digest = MixHash(MixHash(digest, depth), reinterpret_cast<std::uintptr_t>(frame.get()));
  }
  for (const auto& [name, value] : stack.managed->labels) {
    digest =
        MixHash(MixHash(digest, std::hash<std::string>()(name)), std::hash<std::string>()(value));
  }
  return digest;
}

AttributedSample UnobservedAllocation(const std::shared_ptr<Process>& process) {
  const auto stack = std::make_shared<RawStack>();
  stack->placeholder = kUnobservedAllocation;
  return {{.pid = process->pid, .stack = stack}, process, process->space, process->space_version};
}

void AllocationStacks::Remember(const AttributedSample& sample) {
  const RawSample& raw = sample.raw;
  origins_[raw.allocation->info.id] = {*raw.allocation,      raw.stack,       sample.space,
                                       sample.space_version, raw.thread_name, raw.time};
}

void AllocationStacks::MarkLive(const HeapSnapshot& snapshot, Instant time) {
  for (const HeapSnapshot::Block& block : snapshot.blocks) {
    const auto found = origins_.find(block.info.id);
    if (found != origins_.end()) found->second.last_seen = time;
  }
}

void AllocationStacks::ForgetBefore(Instant time) {
  std::erase_if(origins_, [time](const auto& entry) { return entry.second.last_seen < time; });
}

// Or a program that keeps mapping code would have us keep a copy of its mappings for each block.
void AllocationStacks::CatchUp(Origin& origin, const Process& process) {
  if (origin.space_version == process.space_version || origin.stack->rest) return;
  const bool unchanged = std::ranges::all_of(origin.stack->user, [&](RuntimeAddress frame) {
    const Space::Mapping* then = origin.space->Find(frame);
    const Space::Mapping* now = process.space->Find(frame);
    return then == nullptr || now == nullptr ? then == now : then->SameCodeAs(*now);
  });
  if (!unchanged) return;
  origin.space = process.space;
  origin.space_version = process.space_version;
}

std::vector<AllocationStacks::LiveTotal> AllocationStacks::SumByStack(
    const HeapSnapshot& snapshot, const std::shared_ptr<Process>& process, std::uint32_t min_kept) {
  std::vector<LiveTotal> totals{{UnobservedAllocation(process)}};
  std::map<std::tuple<std::uint64_t, std::uint64_t, decltype(ThreadName::bytes)>, std::size_t> at;
  const auto total_of = [&](Origin& origin) -> LiveTotal& {
    CatchUp(origin, *process);
    const auto [entry, added] =
        at.try_emplace({StackDigest(*origin.stack), origin.space_version, origin.thread_name.bytes},
                       totals.size());
    if (added) {
      const RawSample raw{
          .pid = process->pid, .thread_name = origin.thread_name, .stack = origin.stack};
      totals.push_back({{raw, process, origin.space, origin.space_version}});
    }
    origin.stack = totals[entry->second].sample.raw.stack;  // One copy is enough.
    return totals[entry->second];
  };

  for (const HeapSnapshot::Block& block : snapshot.blocks) {
    const auto found = origins_.find(block.info.id);
    const bool known = found != origins_.end();
    // One that we may have passed over is made up for by the weights of the others.
    const Allocation allocation =
        known ? found->second.allocation : Allocation{block.info, min_kept};
    if (!allocation.is_kept()) continue;
    LiveTotal& total = known ? total_of(found->second) : totals.front();
    total.bytes += allocation.Bytes(block.bytes);
    total.objects += allocation.Objects();
  }
  if (totals.front().bytes.count == 0) totals.erase(totals.begin());
  return totals;
}

}  // namespace pilotlight
