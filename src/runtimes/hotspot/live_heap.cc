#include "runtimes/hotspot/live_heap.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace pilotlight::hotspot {

void LiveHeap::Observe(HeapUse use, std::optional<Duration> uptime) {
  const std::int64_t last_look = std::exchange(last_look_, use.total);
  if (!bytes_) return Start(use, uptime);
  if (kind_ == HeapReader::Kind::kConcurrent) {
    // Its count goes up when a collection starts. Only a fall shows that one has ended.
    if (use.total >= last_look) return;
    if (!counts_old_collections_) use.old_collections = last_.old_collections + 1;
  } else if (use.collections == last_.collections && use.old_collections == last_.old_collections) {
    return;
  }
  FollowCycle(use);
  last_ = use;
  const bool is_half_freed = cycle_ && cycle_->freed != 0;
  bytes_ = is_half_freed ? std::min(*bytes_, use.total) : use.total - Garbage(use.total, uptime);
}

void LiveHeap::Start(const HeapUse& use, std::optional<Duration> uptime) {
  constexpr Duration kSettledAfter = 10min;
  last_ = use;
  bytes_ = base_ = use.total;
  if (use.old_collections != 0 && uptime >= kSettledAfter) settled_at_ = uptime;
}

void LiveHeap::FollowCycle(const HeapUse& use) {
  // G1 starts on the old regions in the second collection after marking, which may itself count.
  const std::uint64_t lag = kind_ == HeapReader::Kind::kG1 ? 3 : 0;
  constexpr int kMaxLooks = 8;
  constexpr std::int64_t kNoise = 256 << 10;
  const bool has_fallen = use.old < last_.old - kNoise;
  if (!cycle_ && (has_fallen || use.old_collections != last_.old_collections)) {
    cycle_ = {.last_freeing = use.collections};
  }
  if (!cycle_) return;
  if (has_fallen) cycle_->last_freeing = use.collections;
  cycle_->peak = std::max(cycle_->peak, last_.total);
  if (!cycle_->trough || use.total < *cycle_->trough) {
    cycle_->trough = use.total;
    cycle_->freed = std::max(cycle_->peak - use.total, 0L);
  }
  if (use.collections - cycle_->last_freeing < lag && ++cycle_->looks < kMaxLooks) return;

  freed_ = cycle_->freed;
  const std::int64_t survived = std::max(*cycle_->trough - base_, 0L);
  garbage_share_ =
      freed_ == 0 ? 0 : static_cast<double>(freed_) / static_cast<double>(freed_ + survived);
  base_ = *cycle_->trough;
  is_confirmed_ = true;
  cycle_.reset();
}

std::int64_t LiveHeap::Garbage(std::int64_t total, std::optional<Duration> uptime) const {
  const std::int64_t grown = std::max(total - base_, 0L);
  // A collection that freed a little, as at start-up, is not to hide a leak for long.
  if (is_confirmed_) {
    return std::min<std::int64_t>(std::llround(static_cast<double>(grown) * garbage_share_),
                                  2 * freed_);
  }
  if (!settled_at_ || !uptime) return 0;
  // If all its life at this rate would have filled the heap twice, most must have been freed.
  const double share_of_life = ToSeconds(*uptime - *settled_at_) / ToSeconds(*uptime);
  return static_cast<double>(grown) > 2 * share_of_life * static_cast<double>(total) ? grown : 0;
}

}  // namespace pilotlight::hotspot
