#include "capture/unwinding/kernel_tables.h"

#include <bpf/bpf.h>

#include <algorithm>

namespace pilotlight {
namespace {

// Many processes end before their third sample; loading anything for them would be wasted.
constexpr int kWalksBeforeLoading = 2;
constexpr Duration kStableAfter = 10s;
constexpr std::uint64_t kLargestMapping = 1ULL << 31;

}  // namespace

void KernelTables::LoadFor(const Process& process, std::span<const RuntimeAddress> frames,
                           Instant now) {
  if (process.ended || process.needs_scan || process.process_key == 0) return;
  View& view = views_[process.process_key];
  if (++view.walks < kWalksBeforeLoading) return;

  bool changed = false;
  for (const RuntimeAddress frame : frames) {
    const Space::Mapping* mapping = process.space->Find(frame);
    if (mapping == nullptr) continue;
    if (mapping->displaced_at != 0 &&
        now - InstantFromNanos(mapping->displaced_at) < kStableAfter) {
      continue;
    }
    // A JIT can reserve more than a KernelMapping spans.
    const std::uint64_t skipped = (frame.value - mapping->start.value) & ~(kLargestMapping - 1);
    KernelMapping published{.start = mapping->start.value + skipped};
    published.size = std::min<std::uint64_t>(mapping->end.value - published.start, kLargestMapping);
    if (const CodeFile* file = mapping->file.get()) {
      if (const auto address = file->ToElfAddress(mapping->ToFileOffset(frame))) {
        published.bias = frame.value - address->value;
        published.table = file->table_number;
        // A trampoline's rule is looked up a byte before its frame's address.
        pages_.Load(file->table_number, file->image->table, {address->value - 1});
        pages_.Load(file->table_number, file->image->table, *address);
      } else if (file->state != CodeFile::State::kUnusable) {
        continue;
      }
    }
    changed |= AddMapping(view, published);
  }
  if (changed) Publish(process.process_key, view);
}

bool KernelTables::AddMapping(View& view, const KernelMapping& mapping) {
  const auto covers = [&](const KernelMapping& known) {
    return known.start <= mapping.start && mapping.start + mapping.size <= known.start + known.size;
  };
  if (std::ranges::any_of(view.mappings, covers)) return false;
  // Anonymous mappings grow by merging, which changes nothing about the addresses they had.
  std::erase_if(view.mappings, [&](const KernelMapping& known) {
    return known.start < mapping.start + mapping.size && mapping.start < known.start + known.size;
  });
  if (view.mappings.size() == kMaxKernelMappings) view = {.walks = view.walks};
  view.mappings.insert(
      std::ranges::upper_bound(view.mappings, mapping.start, {}, &KernelMapping::start), mapping);
  return true;
}

void KernelTables::Publish(std::uint64_t process_key, View& view) {
  if (view.generation == 0) view.generation = last_generation_ = last_generation_ % UINT32_MAX + 1;
  KernelSpace space{view.generation, static_cast<std::uint32_t>(view.mappings.size())};
  std::ranges::copy(view.mappings, space.mappings);
  // If the map is full, user space simply goes on walking for this process.
  if (bpf_map_update_elem(spaces_fd_, &process_key, &space, BPF_ANY) != 0) Invalidate(process_key);
}

void KernelTables::Invalidate(std::uint64_t process_key) {
  const auto view = views_.find(process_key);
  if (view == views_.end()) return;
  if (view->second.generation != 0) bpf_map_delete_elem(spaces_fd_, &process_key);
  views_.erase(view);
}

bool KernelTables::IsCurrent(std::uint64_t process_key, std::uint32_t generation) const {
  const auto view = views_.find(process_key);
  return view != views_.end() && view->second.generation == generation;
}

}  // namespace pilotlight
