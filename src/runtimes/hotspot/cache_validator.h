#pragma once

// The JVM frees code and methods and puts others at their addresses, and a sample is read some
// time after it was taken. So what is cached is used for a sample only if it was seen unchanged
// after that sample, and nothing suggests that it appeared in between.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/monotonic.h"
#include "runtimes/hotspot/layout.h"
#include "runtimes/hotspot/struct_copy.h"

namespace pilotlight::hotspot {

// A checksum of bytes in the JVM that stay the same for as long as a method or its code exists.
struct Checksum {
  std::uint64_t address = 0;
  std::uint32_t size = 0;
  std::uint32_t digest = 0;

  static Checksum Of(const StructCopy& record, std::uint64_t offset, std::uint64_t size);
};

// A method or a piece of compiled code that was read from the JVM.
struct CacheEntry {
  Instant validated;     // It still existed then.
  Instant trusted_from;  // Earlier samples may have met something else at its address.
  Instant in_use;        // The time of the last sample for which it was validated.
  bool lasts_as_its_class = false;
  bool is_stale = false;
  bool is_queued = false;
  std::size_t bytes = 0;  // Roughly what it costs us.

  // Those past the first two can change only when a class is unloaded.
  std::vector<Checksum> checksums;
};

class CacheValidator {
 public:
  CacheValidator(const Layout& layout, const ProcessMemory& memory)
      : layout_(layout), memory_(memory) {}

  // The calls that follow are about a sample of this time. If its thread has stayed still since,
  // nothing on its stack can have been freed.
  void BeginSample(Instant time, bool thread_is_still);

  // For what has just been read. `displaced` is when its address's last owner was last validated.
  void Admit(CacheEntry& entry, Instant displaced);

  // Has the next Validate check the entry, unless it has been checked since the sample.
  template <class Entry>
  void Use(const std::shared_ptr<Entry>& entry) {
    if (entry->validated < sample_time_ && !entry->is_queued && !is_gone_) Queue(entry);
  }

  // Checks all that was used, in one read, and marks as stale what has changed. If it returns
  // false, what was concluded from those entries is void.
  bool Validate();

  // Whether the entry, if validated, is what the sample met.
  bool Trusts(const CacheEntry& entry) const;

  // Whether something new was read while the process is young or replaces its code. Samples of such
  // code can be named only if they are read soon.
  bool TakeDrainSoon() { return std::exchange(drain_soon_, false); }

 private:
  void Poll();
  bool ReadAll(std::span<const ProcessMemory::Range> ranges);
  void Queue(std::shared_ptr<CacheEntry> entry);
  bool MayBeUnloaded(const CacheEntry& entry) const;
  std::span<const Checksum> ChecksumsToVerify(const CacheEntry& entry) const;

  const Layout& layout_;
  const ProcessMemory& memory_;
  Instant sample_time_;
  bool thread_is_still_ = false;

  Instant attached_ = Monotonic::now();
  Instant polled_;
  Instant seen_alive_;
  bool is_gone_ = false;
  std::uint64_t unloadings_ = 0;
  Instant unloading_noticed_;
  Instant displacing_noticed_;
  bool drain_soon_ = false;

  std::vector<std::shared_ptr<CacheEntry>> queue_;
  std::vector<ProcessMemory::Range> ranges_;
  std::string buffer_;
};

// Drops the half of a map's entries that were validated longest ago, once they cost over `budget`.
// `bytes` is an upper bound of their cost, and is corrected.
template <class Map>
void Trim(Map& entries, std::size_t& bytes, std::size_t budget) {
  if (bytes <= budget) return;
  std::vector<CacheEntry*> by_age;
  by_age.reserve(entries.size());
  for (const auto& [address, entry] : entries) by_age.push_back(entry.get());
  std::ranges::sort(by_age, std::greater(), &CacheEntry::validated);
  bytes = 0;
  for (CacheEntry* entry : by_age) {
    entry->is_stale |= bytes + entry->bytes > budget / 2;
    if (!entry->is_stale) bytes += entry->bytes;
  }
  std::erase_if(entries, [](const auto& entry) { return entry.second->is_stale; });
}

}  // namespace pilotlight::hotspot
