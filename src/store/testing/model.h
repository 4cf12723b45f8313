#pragma once

// Makes batches and queries for the stores' tests, and compares their answers with MemoryStore's.

#include <random>
#include <string>
#include <vector>

#include "base/testing/support.h"
#include "profile/memory_store.h"
#include "profile/testing/folded.h"

namespace pilotlight::store {

// A midnight, in March 2026.
inline constexpr Time kMidnight = Time(std::chrono::days(20'520));

// One sample of `cpu`.
Batch OneSample(Time time, std::string_view folded, std::int64_t sum,
                std::initializer_list<LabelText> labels = {});
Selector Where(std::string_view text);

// Draws the same on every machine.
class Generator {
 public:
  // With `max_span`, a few sums have long spans, up to that.
  explicit Generator(std::uint64_t seed, Duration max_span = {})
      : random_(seed), max_span_(max_span) {}

  std::int64_t Below(std::int64_t limit) { return static_cast<std::int64_t>(random_() % limit); }
  // Up to `limit`, in whole milliseconds.
  Duration Within(Duration limit) { return Below(limit / 1ms) * 1ms; }

  // Sums and gauges, every form of value and frame, and labels of processes and of samples. It
  // reaches at most three minutes past `start`, but for long spans.
  Batch MakeBatch(Time start);
  // With `coarse`, it asks for nothing that rollups lack.
  std::pair<Query, Split> MakeQuery(TimeRange around, bool coarse);

 private:
  template <class T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }
  StackId MakeStack(Dictionary& dictionary);
  Value MakeValue();

  std::mt19937_64 random_;
  Duration max_span_;
};

// Each passes if both hold the same, whatever their ids and order. Variances may be rounded.
testing::AssertionResult Same(const Profile& actual, const Profile& expected);
testing::AssertionResult Same(const Batch& actual, const Batch& expected);
// Asks both sources in all four ways.
testing::AssertionResult SameAnswers(Source& actual, Source& expected, const Query& query,
                                     const Split& split);
// Passes if the `cpu` of all time is the sum of that before `cut` and after, and of its blocks at
// steps that fit no rollup, spread or not.
testing::AssertionResult AddsUp(Source& source, Time cut);
std::string Describe(const Query& query, const Split& split);

}  // namespace pilotlight::store
