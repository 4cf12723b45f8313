#include "capture/batch/heap/probed_blocks.h"

#include <algorithm>

namespace pilotlight {
namespace {

// A stack that leaks may lose a few blocks too, as when an array of them is resized.
constexpr std::size_t kCarriedPerFreed = 50;

// Probes that take most of a program's time slow it by a factor that nothing tells. It then leaks
// that much faster in the pauses than the samples show.
double MostSlowdown(const AllocatorSource::Status& status) {
  return status.busy_share < 0.4 ? 2.5 : 200;
}

constexpr std::uint64_t kComparedBytes = 128;

// By most of its words. A leaked node's links or count may change, but seldom the rest.
bool IsRewritten(std::string_view before, std::string_view after) {
  if (before.size() != after.size()) return true;
  std::size_t changed = 0;
  for (std::size_t at = 0; at < before.size(); at += 8) {
    if (before.substr(at, 8) != after.substr(at, 8)) changed += 8;
  }
  return 2 * changed > before.size();
}

}  // namespace

bool ProbedBlocks::Record::shows_churn() const {
  return freed * kCarriedPerFreed > carried || 2 * rewritten > carried;
}

void ProbedBlocks::Add(const AttributedSample& sample) {
  blocks_.try_emplace(sample.raw.allocation->info.id, sample);
}

void ProbedBlocks::Update(std::span<const AllocatorSource::LiveBlock> live,
                          const ProcessMemory& memory, const AllocatorSource::Status& status) {
  for (auto at = blocks_.begin(); at != blocks_.end();) {
    Block& block = at->second;
    const RawSample& raw = block.sample.raw;
    const auto found =
        std::ranges::lower_bound(live, at->first, {}, &AllocatorSource::LiveBlock::id);
    const bool is_live = found != live.end() && found->id == at->first;
    const auto read = [&] {
      return memory.Bytes(found->address, std::min(raw.allocation->info.size, kComparedBytes))
          .value_or("");
    };
    if (is_live && !block.contents.empty() && IsRewritten(block.contents, read())) {
      block.contents.clear();
      ++records_[StackDigest(*raw.stack)].rewritten;
    }
    if (is_live && !block.is_carried && raw.time < status.last_pause && !raw.stack->rest) {
      block.is_carried = true;
      block.contents = read();
      ++records_[StackDigest(*raw.stack)].carried;
    }
    // Twice, since a sample is sent a moment before its block is noted.
    if (!std::exchange(block.was_missing, !is_live) || is_live) {
      ++at;
      continue;
    }
    if (block.is_carried) ++records_[StackDigest(*raw.stack)].freed;
    at = blocks_.erase(at);
  }
}

std::vector<AllocationStacks::LiveTotal> ProbedBlocks::SumByStack(
    const AllocatorSource::Status& status, double resident_growth) const {
  const bool has_paused = status.last_pause != Instant();
  std::map<std::uint64_t, AllocationStacks::LiveTotal> by_stack;
  double sum = 0;
  for (const auto& [id, block] : blocks_) {
    if (block.was_missing || (has_paused && !block.is_carried)) continue;
    const std::uint64_t digest = StackDigest(*block.sample.raw.stack);
    const auto record = records_.find(digest);
    if (record != records_.end() && record->second.shows_churn()) continue;
    const Allocation& allocation = *block.sample.raw.allocation;
    AllocationStacks::LiveTotal& total = by_stack.try_emplace(digest, block.sample).first->second;
    const Value bytes = allocation.Bytes(allocation.info.size);
    total.bytes += bytes;
    total.objects += allocation.Objects();
    sum += static_cast<double>(bytes.sum);
  }

  // With pauses the samples tell whose the memory is, but the kernel knows better how much.
  const double scale =
      has_paused && sum > 0 ? std::clamp(resident_growth / sum, 0.0, MostSlowdown(status)) : 1;
  std::vector<AllocationStacks::LiveTotal> totals;
  totals.reserve(by_stack.size());
  for (auto& [digest, total] : by_stack) {
    for (Value* value : {&total.bytes, &total.objects}) {
      value->sum = std::llround(static_cast<double>(value->sum) * scale);
      value->variance *= scale * scale;
    }
    totals.push_back(std::move(total));
  }
  return totals;
}

}  // namespace pilotlight
