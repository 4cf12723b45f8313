#include "capture/budget/drain_schedule.h"

#include <gtest/gtest.h>

namespace pilotlight {
namespace {

constexpr Instant kStart{1h};

// Drains as the schedule says, finding nothing. Returns how many times, up to `end`.
int DrainsUntil(DrainSchedule& schedule, Instant end) {
  int drains = 0;
  for (; schedule.next_drain() < end; ++drains) schedule.OnDrain(schedule.next_drain(), {});
  return drains;
}

TEST(DrainSchedule, SlowsToTheLongestIntervalWhenNothingIsNew) {
  DrainSchedule schedule(1s);
  schedule.OnDrain(kStart, {.events_applied = true, .new_code = true});
  EXPECT_EQ(schedule.next_drain(), kStart + 10ms);
  DrainsUntil(schedule, kStart + 10s);
  EXPECT_EQ(DrainsUntil(schedule, kStart + 20s), 10);
}

TEST(DrainSchedule, StaysQuickForAWhileAfterNewCode) {
  DrainSchedule schedule(1s);
  schedule.OnDrain(kStart, {.new_code = true});
  EXPECT_EQ(schedule.next_drain(), kStart + 20ms);
  EXPECT_GE(DrainsUntil(schedule, kStart + 1s), 6);
}

TEST(DrainSchedule, ComesBackAtOnceForEventsThatItHeldBack) {
  DrainSchedule schedule(1s);
  schedule.OnDrain(kStart, {.events_held = true});
  EXPECT_EQ(schedule.next_drain(), kStart + 2 * DrainSchedule::kOrderingSlack);
  EXPECT_EQ(schedule.gathering_end(), schedule.next_drain());
}

TEST(DrainSchedule, LetsForeignEventsGatherWithoutADrain) {
  DrainSchedule schedule(1s);
  schedule.OnDrain(kStart, {});
  schedule.OnForeignEvents(kStart + 1ms);
  EXPECT_GT(schedule.gathering_end(), kStart + 1ms);
  EXPECT_EQ(schedule.next_drain(), kStart + 1s);
}

}  // namespace
}  // namespace pilotlight
