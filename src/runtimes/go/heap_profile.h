#pragma once

#include <array>
#include <memory>
#include <unordered_map>
#include <vector>

#include "runtimes/go/functions.h"
#include "runtimes/poll.h"

namespace pilotlight::go {

// Gives `alloc`, `heap` and their counts of objects from the profile that the runtime samples by
// itself, and `live_heap` from its collector.
//
// That profile is a list of buckets, one for each stack and size, which only grows, at its head.
// A bucket counts allocations and frees up to a past collection, and apart those of the three
// since.
class HeapProfile {
 public:
  HeapProfile(const Program& program, const ProcessMemory& memory, Functions& functions)
      : program_(program), memory_(memory), functions_(functions) {}

  void Report(Poll& poll);

 private:
  static constexpr std::size_t kCycles = 4;  // The published one is first.

  struct Counts {
    std::uint64_t allocated = 0;
    std::uint64_t freed = 0;

    bool operator==(const Counts&) const = default;
  };
  using Cycles = std::array<Counts, kCycles>;

  struct Bucket {
    std::uint64_t address = 0;
    std::uint64_t size = 0;  // Of each of its objects.
    std::uint32_t depth = 0;
    bool is_news = false;  // Whether what it counts beyond `reported` happened while we watched.
    std::uint64_t reported = 0;                // Allocations so far.
    std::shared_ptr<const PolledStack> stack;  // Once it has had something to report.
  };

  // These return why they failed, if they did.
  std::string_view ReportProfile(Poll& poll);
  std::string_view FindNewBuckets(Poll& poll);
  std::string_view ReadCounts(std::vector<Cycles>& counts);

  std::array<bool, kCycles> SettledCycles(std::span<const Cycles> counts);
  const std::shared_ptr<const PolledStack>& StackOf(Bucket& bucket);
  bool IsInlinedCaller(std::uint64_t address, std::uint64_t callee);

  const Program& program_;
  const ProcessMemory& memory_;
  Functions& functions_;
  std::vector<Bucket> buckets_;
  std::uint64_t known_head_ = 0;
  // A walk of the new buckets that has not got to `known_head_` yet.
  std::uint64_t walk_start_ = 0;
  std::uint64_t walk_next_ = 0;
  bool has_baseline_ = false;
  Cycles last_totals_{};
  std::unordered_map<std::uint64_t, std::shared_ptr<const PolledStack>> stacks_;  // By hash.
};

}  // namespace pilotlight::go
