#pragma once

#include <memory>
#include <span>

#include "profile/batch.h"
#include "profile/names.h"
#include "profile/profile.h"
#include "profile/query.h"

namespace pilotlight {

// Merges single samples into a Profile. It defines what a query's answer is, gauges included.
class ProfileBuilder {
 public:
  // Without `with_stacks`, every row gets the empty stack. The query's type is not looked at.
  ProfileBuilder(ProfileType type, Query query, Split split, bool with_stacks);
  ~ProfileBuilder();

  // Adds the samples of our type that the query selects, with `names` laid over their frames.
  void Add(const Batch& batch, const NameTable* names = nullptr);

  Profile Finish() &&;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The time that a gauge's sample holds for. A lone snapshot holds for a millisecond.
TimeRange GaugeRange(const Sample& sample);

// The time that any sample stands for, which is never empty.
TimeRange SpanOf(const Sample& sample, const ProfileType& type);

// Whether a query over `range` sees the sample.
bool InRange(const Sample& sample, const ProfileType& type, TimeRange range);

}  // namespace pilotlight
