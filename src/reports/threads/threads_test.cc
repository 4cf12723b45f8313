#include <gtest/gtest.h>

#include "reports/testing/run.h"
#include "reports/threads/report.h"

namespace pilotlight {
namespace {

TEST(Threads, TellsRestFromWaitsThatDelay) {
  Scenario data(2s);
  data.Add("offcpu", "a", Value::Sampled(99), 0s, {{"tid", "1"}, {"wait", "idle"}});
  data.Add("offcpu", "a", Value::Sampled(7), 0s, {{"tid", "2"}, {"wait", "idle"}});
  data.Add("offcpu", "b", Value::Sampled(5), 0s, {{"tid", "2"}, {"wait", "lock"}});
  const ThreadLanes lanes = ResultOf<ThreadsReport>(data, {{"step", "1s"}, {"n", "1"}});
  ASSERT_EQ(lanes.lanes.size(), 1);
  EXPECT_EQ(lanes.lanes[0].tid, "2");
  EXPECT_EQ(lanes.lanes[0].states[2].front(), 12);
  EXPECT_EQ(lanes.lanes[0].idle.front(), 7);
}

}  // namespace
}  // namespace pilotlight
