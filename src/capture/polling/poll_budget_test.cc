#include "capture/polling/poll_budget.h"

#include <gtest/gtest.h>

namespace pilotlight {
namespace {

TEST(FairShareTest, TheCheapAreNotSlowedByTheDear) {
  EXPECT_DOUBLE_EQ(FairShare({}, 10), 10);
  EXPECT_DOUBLE_EQ(FairShare({1, 2}, 10), 9);
  EXPECT_DOUBLE_EQ(FairShare({50, 1, 1, 20}, 10), 4);
  EXPECT_DOUBLE_EQ(FairShare({7, 8}, 10), 5);
}

TEST(PollCostTest, ADearPollComesLessOften) {
  PollCost cost;
  EXPECT_EQ(cost.GapWithin(0.001, 200ms), 200ms);
  for (int poll = 0; poll < 100; ++poll) cost.Add(1ms);
  EXPECT_NEAR(cost.ShareAt(200ms), 0.005, 1e-5);
  EXPECT_EQ(cost.GapWithin(0.01, 200ms), 200ms);
  EXPECT_NEAR(ToSeconds(cost.GapWithin(0.001, 200ms)), 1, 0.01);
  EXPECT_EQ(cost.GapWithin(1e-9, 200ms), 60s);
}

}  // namespace
}  // namespace pilotlight
