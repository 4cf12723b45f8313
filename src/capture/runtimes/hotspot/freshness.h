#pragma once

// The JVM frees code and methods and puts others at their addresses, and a sample is read some
// time after it was taken. So what is cached is used for a sample only if it was seen unchanged
// after that sample, and nothing suggests that it appeared in between.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "capture/events.h"
#include "capture/runtimes/hotspot/layout.h"
#include "capture/runtimes/hotspot/record.h"

namespace pilotlight::hotspot {

// Bytes that stay the same for as long as something exists.
struct Witness {
  std::uint64_t address = 0;
  std::uint32_t size = 0;
  std::uint32_t digest = 0;

  static Witness Of(const Record& record, std::uint64_t offset, std::uint64_t size);
};

// Something that was read from the JVM, and is kept.
struct Cached {
  Instant confirmed;     // It still existed then.
  Instant trusted_from;  // Earlier samples may have met something else at its address.
  Instant in_use;        // The time of the last sample for which it was confirmed.
  bool lasts_as_its_class = false;
  bool is_retired = false;
  bool is_queued = false;
  std::size_t bytes = 0;  // Roughly what it costs us.

  // Those past the first two can change only when a class is unloaded.
  std::vector<Witness> witnesses;
};

class Freshness {
 public:
  Freshness(const Layout& layout, const ProcessMemory& memory) : layout_(layout), memory_(memory) {}

  // The calls that follow are about a sample of this time. If its thread has stayed still since,
  // nothing on its stack can have been freed.
  void BeginSample(Instant time, bool thread_is_still);

  // For what has just been read. `displaced` is when its address's last owner was last confirmed.
  void Admit(Cached& entry, Instant displaced);

  // Has the next Confirm check the entry, unless it has been checked since the sample.
  template <class Entry>
  void Use(const std::shared_ptr<Entry>& entry) {
    if (entry->confirmed < sample_time_ && !entry->is_queued && !is_gone_) Queue(entry);
  }

  // Checks all that was used, in one read, and retires what has changed. If it returns false,
  // what was concluded from those entries is void.
  bool Confirm();

  // Whether the entry, if confirmed, is what the sample met.
  bool Trusts(const Cached& entry) const;

  // Whether something new was read while the process is young or replaces its code. Samples of such
  // code can be named only if they are read soon.
  bool TakeHurry() { return std::exchange(hurry_, false); }

 private:
  void Poll();
  bool ReadAll(std::span<const ProcessMemory::Range> ranges);
  void Queue(std::shared_ptr<Cached> entry);
  bool MayBeUnloaded(const Cached& entry) const;
  std::span<const Witness> WitnessesToAsk(const Cached& entry) const;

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
  bool hurry_ = false;

  std::vector<std::shared_ptr<Cached>> queue_;
  std::vector<ProcessMemory::Range> ranges_;
  std::string buffer_;
};

// Drops the half of a map's entries that were confirmed longest ago, once they cost over `budget`.
// `bytes` is an upper bound of their cost, and is corrected.
template <class Map>
void Trim(Map& entries, std::size_t& bytes, std::size_t budget) {
  if (bytes <= budget) return;
  std::vector<Cached*> by_age;
  by_age.reserve(entries.size());
  for (const auto& [address, entry] : entries) by_age.push_back(entry.get());
  std::ranges::sort(by_age, std::greater(), &Cached::confirmed);
  bytes = 0;
  for (Cached* entry : by_age) {
    entry->is_retired |= bytes + entry->bytes > budget / 2;
    if (!entry->is_retired) bytes += entry->bytes;
  }
  std::erase_if(entries, [](const auto& entry) { return entry.second->is_retired; });
}

}  // namespace pilotlight::hotspot
