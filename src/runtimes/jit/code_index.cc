#include "runtimes/jit/code_index.h"

#include <algorithm>

namespace pilotlight {
namespace {

using Entry = CodeIndex::Entry;

constexpr std::size_t kMaxRecent = 4096;

Entry PartBefore(Entry entry, std::uint64_t address) {
  entry.size = std::min(entry.end(), address) - entry.start;
  return entry;
}

Entry PartFrom(Entry entry, std::uint64_t address) {
  const std::uint64_t skipped = std::min(entry.end(), address) - entry.start;
  entry.start += skipped;
  entry.size -= skipped;
  entry.skipped += skipped;
  return entry;
}

}  // namespace

void CodeIndex::Add(Entry entry) {
  if (entry.end() <= entry.start) return;
  const auto below = std::ranges::upper_bound(settled_, entry.start, {}, &Entry::end);
  const bool hides = below != settled_.end() && below->start < entry.end();
  if (!MakeRoom(entry) && !hides && !has_forgotten_) entry.since = {};
  recent_.emplace(entry.end(), entry);
  if (recent_.size() >= kMaxRecent) Settle();
}

bool CodeIndex::MakeRoom(const Entry& entry) {
  bool overlapped = false;
  for (auto next = recent_.upper_bound(entry.start);
       next != recent_.end() && next->second.start < entry.end();) {
    const Entry old = next->second;
    next = recent_.erase(next);
    overlapped = true;
    if (old.start < entry.start) recent_.emplace(entry.start, PartBefore(old, entry.start));
    if (entry.end() < old.end()) recent_.emplace(old.end(), PartFrom(old, entry.end()));
  }
  return overlapped;
}

Entry* CodeIndex::Find(std::uint64_t address) {
  const auto recent = recent_.upper_bound(address);
  if (recent != recent_.end() && recent->second.start <= address) {
    return recent->second.record == 0 ? nullptr : &recent->second;
  }
  const auto settled = std::ranges::upper_bound(settled_, address, {}, &Entry::end);
  return settled != settled_.end() && settled->start <= address ? &*settled : nullptr;
}

void CodeIndex::Settle() {
  std::vector<Entry> merged;
  merged.reserve(settled_.size() + 2 * recent_.size());
  auto old = settled_.begin();
  for (const auto& [end, entry] : recent_) {
    for (; old != settled_.end() && old->start < end; ++old) {
      if (old->start < entry.start) merged.push_back(PartBefore(*old, entry.start));
      if (old->end() <= end) continue;
      *old = PartFrom(*old, end);
      break;
    }
    if (entry.record != 0) merged.push_back(entry);
  }
  merged.insert(merged.end(), old, settled_.end());
  settled_ = std::move(merged);
  recent_.clear();
  if (settled_.size() > kMaxEntries) ForgetOldest();
}

void CodeIndex::ForgetOldest() {
  const auto worth = [](const Entry& entry) {
    return std::uint64_t{entry.was_hit} << 63 | entry.record;
  };
  std::vector<std::uint64_t> worths(settled_.size());
  std::ranges::transform(settled_, worths.begin(), worth);
  const auto cutoff = worths.end() - kMaxEntries;
  std::ranges::nth_element(worths, cutoff);
  std::erase_if(settled_, [&](const Entry& entry) { return worth(entry) <= *cutoff; });
  has_forgotten_ = true;
}

}  // namespace pilotlight
