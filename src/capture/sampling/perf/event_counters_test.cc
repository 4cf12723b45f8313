#include "capture/sampling/perf/event_counters.h"

#include "base/testing/support.h"

namespace pilotlight {
namespace {

Count Total(const std::vector<CounterReading>& readings) {
  return AddUpReadings("cycles", readings);
}

TEST(EventCounters, ScaleASharedCounterUpToTheWholeTime) {
  const Count count = Total({{.value = 500, .enabled_nanos = 400, .running_nanos = 100}});
  EXPECT_EQ(count.value, 2000U);
  EXPECT_EQ(count.counted_share, 0.25);
}

TEST(EventCounters, GiveAThreadThatWasNeverCountedTheOthersRate) {
  const Count count = Total({{.value = 900, .enabled_nanos = 300, .running_nanos = 300},
                             {.value = 0, .enabled_nanos = 100, .running_nanos = 0}});
  EXPECT_EQ(count.value, 1200U);
  EXPECT_EQ(count.counted_share, 0.75);
}

TEST(EventCounters, TellACounterWithoutATurnFromATaskThatNeverRan) {
  const Count starved = Total({{.enabled_nanos = 100}});
  EXPECT_EQ(starved.value, std::nullopt);
  EXPECT_EQ(starved.absence, "the CPU's counters were all in use");

  const Count asleep = Total({CounterReading{}});
  EXPECT_EQ(asleep.value, 0U);
  EXPECT_EQ(asleep.counted_share, 1);
}

}  // namespace
}  // namespace pilotlight
