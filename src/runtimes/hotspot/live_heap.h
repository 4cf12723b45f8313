#pragma once

#include <cstdint>
#include <optional>

#include "base/monotonic.h"
#include "runtimes/hotspot/heap_reader.h"

namespace pilotlight::hotspot {

// Estimates the bytes that are live, from looks at a heap that may be several collections apart.
//
// What a young collection leaves includes all that was promoted and has died since, which piles up
// until the old generation is collected, perhaps for hours. So growth counts only in the proportion
// in which it survived the last such collection.
class LiveHeap {
 public:
  LiveHeap(HeapReader::Kind kind, bool counts_old_collections)
      : kind_(kind), counts_old_collections_(counts_old_collections) {}

  // `uptime` is the JVM's, if known.
  void Observe(HeapUse use, std::optional<Duration> uptime);

  std::optional<std::int64_t> bytes() const { return bytes_; }
  // Whether a collection of the old generation has been seen, which tells garbage from a leak.
  bool is_confirmed() const { return is_confirmed_; }

 private:
  // A collection of the old generation that may not have freed all that it will.
  struct Cycle {
    std::int64_t peak = 0;
    std::optional<std::int64_t> trough;
    std::int64_t freed = 0;          // From the peak before the trough.
    std::uint64_t last_freeing = 0;  // The number of that collection.
    int looks = 0;
  };

  void Start(const HeapUse& use, std::optional<Duration> uptime);
  void FollowCycle(const HeapUse& use);
  std::int64_t Garbage(std::int64_t total, std::optional<Duration> uptime) const;

  const HeapReader::Kind kind_;
  const bool counts_old_collections_;
  std::optional<std::int64_t> bytes_;
  bool is_confirmed_ = false;
  std::int64_t last_look_ = 0;  // With a concurrent collector.
  HeapUse last_;                // After the last collection that was seen.
  std::optional<Cycle> cycle_;

  std::int64_t base_ = 0;  // After the last cycle, or at the first look.
  double garbage_share_ = 0;
  std::int64_t freed_ = 0;  // By the last cycle.
  // The uptime at the first look, if by then the JVM had long been collecting its old generation.
  std::optional<Duration> settled_at_;
};

}  // namespace pilotlight::hotspot
