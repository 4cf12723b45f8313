#include "capture/sampling/bpf/waits/watch_schedule.h"

#include <array>

#include "base/testing/support.h"

namespace pilotlight {
namespace {

constexpr Instant kStart{1h};

TEST(WatchSchedule, NeverStopsAtTheFullShare) {
  WatchSchedule schedule(4s, 1);
  EXPECT_TRUE(schedule.Watches(kStart));
  schedule.BeginBatch(kStart, 1);
  EXPECT_TRUE(schedule.Watches(kStart + 3s));
  EXPECT_EQ(schedule.NextChange(kStart), Instant::max());
}

TEST(WatchSchedule, WatchesEachBatchForExactlyItsShare) {
  WatchSchedule schedule(4s, 1);
  for (const double share : {0.001, 0.3, 0.5, 0.9}) {
    schedule.BeginBatch(kStart, share);
    EXPECT_NEAR(schedule.share(), share, 1.0 / WatchSchedule::kSteps);
    Duration watched{};
    for (Instant now = kStart; now < kStart + 4s; now = schedule.NextChange(now)) {
      if (schedule.Watches(now)) watched += std::min(schedule.NextChange(now), kStart + 4s) - now;
    }
    EXPECT_DOUBLE_EQ(ToSeconds(watched), 4 * schedule.share());
  }
}

TEST(WatchSchedule, GivesEveryMomentTheSameChance) {
  constexpr int kBatches = 10'000;
  WatchSchedule schedule(4s, 1);
  for (const Duration moment : std::to_array<Duration>({0ms, 2000ms, 3999ms})) {
    int watched = 0;
    for (int batch = 0; batch < kBatches; ++batch) {
      schedule.BeginBatch(kStart, 0.25);
      watched += schedule.Watches(kStart + moment) ? 1 : 0;
    }
    EXPECT_NEAR(watched, kBatches * 0.25, kBatches * 0.02);
  }
}

}  // namespace
}  // namespace pilotlight
