#pragma once

#include <memory>

#include "base/result.h"
#include "profile/profile.h"

namespace pilotlight::store {

// Adds up a Profile from values that are already partly merged. It arrives at what ProfileBuilder
// makes of the single samples.
class Answer {
 public:
  Answer(ProfileType type, Duration step);
  ~Answer();

  // For its dictionary, range and notes.
  Profile& profile();

  // A gauge's value comes weighed by the nanoseconds that it held for.
  void Book(StackId stack, LabelSetId labels, Time block, const Value& value);
  // Notes that a gauge had snapshots during `held`, which lies in `block`.
  void Cover(Time block, TimeRange held);

  // Fails once the answer takes more memory than one query may.
  Result<> CheckSize() const;

  Profile Finish() &&;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A gauge's value times the nanoseconds that it held for, without its count.
inline Value Weighed(const Value& value, Duration held) {
  return {value.sum * held.count(), 0, value.variance * static_cast<double>(held.count())};
}

// A set of moments, kept as few ranges as possible.
class TimeSet {
 public:
  void Add(TimeRange range);
  // In order, with gaps between them.
  const std::vector<TimeRange>& Ranges();

 private:
  std::vector<TimeRange> ranges_;
  std::size_t tidy_size_ = 0;
};

inline std::unexpected<Error> Cancelled() {
  return Fail(ErrorCode::kCancelled, "the query was cancelled");
}

inline std::unexpected<Error> TooManySamples(std::size_t limit) {
  return Fail(ErrorCode::kTooLarge, "more than {} samples; narrow the time range", limit);
}

}  // namespace pilotlight::store
