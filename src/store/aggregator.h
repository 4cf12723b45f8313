#pragma once

#include <memory>

#include "base/memory_budget.h"
#include "base/result.h"
#include "profile/profile.h"

namespace pilotlight::store {

// Adds up a Profile from values that are already partly merged. It arrives at what ProfileBuilder
// makes of the single samples.
class Aggregator {
 public:
  // `memory`, if any, is charged until this is destroyed.
  Aggregator(ProfileType type, Duration step, MemoryAccount* memory);
  ~Aggregator();

  // For its dictionary, range and notes.
  Profile& profile();

  // A gauge's value comes weighed by the nanoseconds that it held for.
  void Add(StackId stack, LabelSetId labels, Time block, const Value& value);
  // Notes that a gauge had snapshots during `held`, which lies in `block`.
  void AddCoverage(Time block, TimeRange held);

  std::size_t MemoryBytes() const;
  // Charges what it holds, and the caller's `other_bytes`. Call it every few thousand rows.
  Result<> ChargeMemory(std::size_t other_bytes = 0);

  // `integrate` is as in Split.
  Profile Finish(bool integrate = false) &&;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A set of moments, kept as few ranges as possible.
class TimeSet {
 public:
  void Add(TimeRange range);
  // In order, with gaps between them.
  const std::vector<TimeRange>& Ranges();
  // Those that reach into `window`, cut to it.
  std::vector<TimeRange> Within(TimeRange window);

 private:
  std::vector<TimeRange> ranges_;
  std::size_t merged_size_ = 0;
  bool is_merged_ = true;
};

inline std::unexpected<Error> Cancelled() {
  return Fail(ErrorCode::kCancelled, "the query was cancelled");
}

inline std::unexpected<Error> TooManySamples(std::size_t limit) {
  return Fail(ErrorCode::kTooLarge, "more than {} samples; narrow the time range", limit);
}

}  // namespace pilotlight::store
