#include "runtimes/go/heap_profile.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/hash.h"
#include "profile/memory_types.h"
#include "runtimes/scattered_reader.h"

namespace pilotlight::go {
namespace {

// The runtime's bucket, which its stack follows, and then a CycleRecord for each cycle.
struct BucketHead {
  std::uint64_t next_with_hash;
  std::uint64_t next;
  std::uint64_t kind;
  std::uint64_t hash;
  std::uint64_t size;
  std::uint64_t depth;
};
struct CycleRecord {
  std::uint64_t allocated;
  std::uint64_t freed;
  std::uint64_t allocated_bytes;
  std::uint64_t freed_bytes;
};
constexpr std::uint64_t kMemoryBucket = 1;
constexpr std::uint64_t kMaxDepth = 1100;
constexpr std::size_t kMaxBuckets = 100'000;
constexpr std::uint64_t kLargestAmount = 1ULL << 46;
constexpr auto kTypes =
    std::to_array<std::string_view>({"alloc", "alloc_objects", "heap", "heap_objects"});

constexpr std::string_view kUnknownLayout =
    "its heap profile is not laid out as in any known release";
constexpr std::string_view kTurnedOff =
    "its heap profile is off, as Go's linker leaves it in a program that never reads it; "
    "add import _ \"net/http/pprof\", and leave runtime.MemProfileRate above 0";
constexpr std::string_view kTooLarge = "its heap profile has over 100,000 stacks and sizes";
constexpr std::string_view kStillListing = "its heap profile is large, and was still being listed";

// Bytes and objects, from samples that were each taken with a chance that depends on their size.
struct Estimate {
  Value bytes;
  Value objects;

  void Add(std::uint64_t samples, std::uint64_t size, std::int64_t rate) {
    const auto each = static_cast<double>(size);
    const double chance = rate == 1 ? 1 : -std::expm1(-each / static_cast<double>(rate));
    const double count = static_cast<double>(samples) / chance;
    const double variance = count * (1 - chance) / chance;
    objects += {static_cast<Int128>(std::round(count)), samples, variance};
    bytes += {static_cast<Int128>(std::round(count * each)), samples, variance * each * each};
  }
};

}  // namespace

void HeapProfile::Report(Poll& poll) {
  const auto live =
      program_.live_heap == 0 ? std::nullopt : memory_.Read<std::uint64_t>(program_.live_heap);
  if (!live || *live > kLargestAmount) {
    poll.CountFailure(memory_types::kLiveHeap, "its collector is not that of any known release");
  } else if (*live != 0) {  // Until the first collection.
    poll.Add({memory_types::kLiveHeap, Value::Exact(*live)});
  }
  if (std::ranges::none_of(kTypes, [&](auto type) { return poll.Wants(type); })) return;
  if (const std::string_view failure = ReportProfile(poll); !failure.empty()) {
    for (const std::string_view type : kTypes) poll.CountFailure(type, failure);
  }
}

std::string_view HeapProfile::ReportProfile(Poll& poll) {
  if (program_.heap_rate == 0 || program_.heap_buckets == 0) return kUnknownLayout;
  const std::int64_t rate = memory_.Read<std::int64_t>(program_.heap_rate).value_or(-1);
  if (rate == 0) return kTurnedOff;
  if (rate < 0 || rate > INT32_MAX) return kUnknownLayout;
  if (const std::string_view failure = FindNewBuckets(poll); !failure.empty()) return failure;
  std::vector<Cycles> counts;
  if (const std::string_view failure = ReadCounts(counts); !failure.empty()) return failure;
  has_baseline_ = true;

  std::array<bool, kCycles> is_settled = SettledCycles(counts);
  decltype(PolledSample::labels) labels;
  // Before the first collection everything is still held, garbage too.
  if (program_.live_heap != 0 && memory_.Read<std::uint64_t>(program_.live_heap) == 0) {
    is_settled.fill(true);
    labels.emplace_back(memory_types::kConfirmedLabel, memory_types::kUnconfirmed);
  }
  std::map<std::shared_ptr<const PolledStack>, Estimate> allocated;
  std::map<std::shared_ptr<const PolledStack>, Estimate> live;
  bool is_whole = true;
  for (Bucket& bucket : buckets_) {
    std::uint64_t total = 0;
    std::int64_t held = 0;
    for (std::size_t cycle = 0; cycle < kCycles; ++cycle) {
      const Counts& of_cycle = counts[&bucket - buckets_.data()][cycle];
      total += of_cycle.allocated;
      if (is_settled[cycle]) held += static_cast<std::int64_t>(of_cycle.allocated - of_cycle.freed);
    }
    if (!std::exchange(bucket.is_news, true)) bucket.reported = total;
    if (total <= bucket.reported && held <= 0) continue;
    if (!bucket.stack && poll.IsOverdue()) {
      is_whole = false;
      continue;
    }
    // A total that was read while counts moved between cycles is made up for by the next.
    if (total > bucket.reported) {
      allocated[StackOf(bucket)].Add(total - bucket.reported, bucket.size, rate);
      bucket.reported = total;
    }
    if (held > 0) live[StackOf(bucket)].Add(held, bucket.size, rate);
  }
  for (const auto& [stack, estimate] : allocated) {
    poll.Add({"alloc", estimate.bytes, stack});
    poll.Add({"alloc_objects", estimate.objects, stack});
  }
  if (!is_whole) return kStillListing;
  if (live.empty()) live[nullptr];
  for (const auto& [stack, estimate] : live) {
    poll.Add({"heap", estimate.bytes, stack, labels});
    poll.Add({"heap_objects", estimate.objects, stack, labels});
  }
  return {};
}

std::string_view HeapProfile::FindNewBuckets(Poll& poll) {
  if (walk_next_ == known_head_) {
    walk_next_ = walk_start_ = memory_.Read<std::uint64_t>(program_.heap_buckets).value_or(0);
  }
  while (walk_next_ != known_head_) {
    if (buckets_.size() == kMaxBuckets) return kTooLarge;
    if (poll.IsOverdue()) return kStillListing;
    const auto head = memory_.Read<BucketHead>(walk_next_);
    if (!head || head->kind != kMemoryBucket || head->depth > kMaxDepth || head->size == 0 ||
        head->size > kLargestAmount) {
      return kUnknownLayout;
    }
    buckets_.push_back({.address = walk_next_,
                        .size = head->size,
                        .depth = static_cast<std::uint32_t>(head->depth),
                        .is_news = has_baseline_ || poll.saw_start()});
    walk_next_ = head->next;
  }
  walk_next_ = known_head_ = walk_start_;
  return {};
}

std::string_view HeapProfile::ReadCounts(std::vector<Cycles>& counts) {
  constexpr std::size_t kAtOnce = 256;  // So that the buffer stays in the CPU's cache.
  using Record = std::array<CycleRecord, kCycles>;
  ScatteredReader reader(memory_);
  std::vector<ProcessMemory::Range> ranges;
  std::size_t mismatches = 0;
  counts.resize(buckets_.size());
  for (std::size_t first = 0; first < buckets_.size(); first += kAtOnce) {
    ranges.resize(std::min(kAtOnce, buckets_.size() - first));
    for (std::size_t at = 0; at < ranges.size(); ++at) {
      const Bucket& bucket = buckets_[first + at];
      ranges[at] = {bucket.address + sizeof(BucketHead) + 8ULL * bucket.depth, sizeof(Record)};
    }
    std::size_t index = first;
    for (const std::string_view bytes : reader.Read(ranges)) {
      if (bytes.empty()) return kUnknownLayout;
      const auto record = FieldAt<Record>(bytes, 0);
      for (std::size_t cycle = 0; cycle < kCycles; ++cycle) {
        const CycleRecord& read = record[cycle];
        if (std::max(read.allocated, read.freed) > kLargestAmount) return kUnknownLayout;
        mismatches += read.allocated_bytes != read.allocated * buckets_[index].size;
        counts[index][cycle] = {read.allocated, read.freed};
      }
      ++index;
    }
  }
  // A few may have been read between two writes.
  return mismatches > 2 + buckets_.size() / 8 ? kUnknownLayout : std::string_view();
}

// Those whose allocations have all been through a collection, so that what is left of them is live.
std::array<bool, HeapProfile::kCycles> HeapProfile::SettledCycles(std::span<const Cycles> counts) {
  Cycles totals{};
  for (const Cycles& cycles : counts) {
    for (std::size_t cycle = 0; cycle < kCycles; ++cycle) {
      totals[cycle].allocated += cycles[cycle].allocated;
      totals[cycle].freed += cycles[cycle].freed;
    }
  }
  const Cycles before = std::exchange(last_totals_, totals);
  std::array<bool, kCycles> is_settled{true};
  // The runtime publishes a cycle only at the next collection, which may be minutes away. But one
  // that has frees, and has stopped changing, has been swept.
  for (std::size_t cycle = 1; cycle < kCycles; ++cycle) {
    is_settled[cycle] =
        totals[cycle].freed != 0 && totals[cycle] == before[cycle] && totals[0] == before[0];
  }
  return is_settled;
}

// The runtime records an inlined call as a frame of its own, at an address in the same function
// that follows no call instruction. Our frames have their inlined calls already.
bool HeapProfile::IsInlinedCaller(std::uint64_t address, std::uint64_t callee) {
  const Function& function = functions_.At(address - 1);
  if (callee <= function.entry || callee > function.end) return false;
  if constexpr (kHostMachine == Machine::kArm64) return address % 4 != 0;
  const std::string code = memory_.Bytes(address - 5, 5).value_or("");
  const bool calls_itself =
      code.starts_with('\xe8') && address + FieldAt<std::int32_t>(code, 1) == function.entry;
  const bool calls_register = (FieldAt<std::uint16_t>(code, 3) & 0xf8ff) == 0xd0ff;
  return !calls_itself && !calls_register;
}

const std::shared_ptr<const PolledStack>& HeapProfile::StackOf(Bucket& bucket) {
  if (bucket.stack) return bucket.stack;
  const std::string words =
      memory_.Bytes(bucket.address + sizeof(BucketHead), 8ULL * bucket.depth).value_or("");
  PolledStack stack{.cut = words.empty() ? Cut::kUnreadableStack : Cut::kTooDeep};
  for (std::size_t at = 0; at < words.size(); at += 8) {
    const std::uint64_t address = FieldAt(words, at);
    if (at == 0 || !IsInlinedCaller(address, FieldAt(words, at - 8))) {
      stack.native.push_back({address - 1});
    }
  }
  if (!words.empty() && functions_.At(stack.native.back().value).name == "runtime.goexit") {
    stack.cut = Cut::kWhole;
  }
  // As Go's own profile does, start at the code that asked for the memory.
  const auto asker = std::ranges::find_if(
      stack.native, [&](RuntimeAddress frame) { return !functions_.At(frame.value).IsRuntime(); });
  if (asker != stack.native.end()) stack.native.erase(stack.native.begin(), asker);

  auto& shared = stacks_[Hash64(
      {reinterpret_cast<const char*>(stack.native.data()), 8 * stack.native.size()})];
  if (!shared) shared = std::make_shared<const PolledStack>(std::move(stack));
  return bucket.stack = shared;
}

}  // namespace pilotlight::go
