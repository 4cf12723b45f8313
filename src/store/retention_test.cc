#include "store/retention.h"

#include "store/admission.h"
#include "store/testing/model.h"

namespace pilotlight::store {
namespace {

using std::chrono::days;

class ExpiryClockTest : public testing::Test {
 protected:
  ExpiryClockTest() { Start(""); }

  void Start(std::string_view saved, std::optional<Time> last_seen = std::nullopt) {
    clock.emplace([this] { return wall; }, [this] { return uptime; });
    clock->Restore(saved, last_seen);
  }
  void Pass(Duration span) {
    wall += span;
    uptime += span;
  }
  // What expiry takes the time to be.
  Time Trusted(Duration retention = days(90)) { return clock->Horizon(retention) + retention; }

  Time wall = kMidnight;
  Duration uptime = days(1);
  std::optional<ExpiryClock> clock;
};

TEST_F(ExpiryClockTest, IgnoresAStepForwardWhileItRunsOrBetweenRuns) {
  Pass(1h);
  wall += days(400);
  EXPECT_EQ(Trusted(), kMidnight + 1h);
  const std::string saved = clock->Save();
  Pass(1h);
  wall += days(400);
  Start(saved);
  EXPECT_EQ(Trusted(), kMidnight + 2h);
  wall -= days(800);
  EXPECT_EQ(Trusted(), wall);
  Pass(days(200));
  EXPECT_EQ(Trusted(), wall);
}

TEST_F(ExpiryClockTest, CatchesUpOneRetentionAfterItWasOff) {
  const std::string saved = clock->Save();
  wall += days(30);
  uptime = 1min;
  Start(saved);
  Pass(days(2));
  EXPECT_EQ(Trusted(days(3)), kMidnight + days(2));
  Pass(days(1));
  EXPECT_EQ(Trusted(days(3)), wall);
  EXPECT_EQ(Trusted(), kMidnight + days(3));
  Pass(days(87));
  EXPECT_EQ(Trusted(), wall);
}

TEST_F(ExpiryClockTest, KeepsWhatWasStampedWhileTheClockWasBehind) {
  wall -= days(400);
  const Time stamped = wall;
  EXPECT_EQ(Trusted(), wall);
  EXPECT_EQ(clock->Latest(), kMidnight);
  wall += days(400);
  EXPECT_EQ(Trusted(), stamped);
  Pass(days(90));
  EXPECT_EQ(Trusted(), wall);
}

TEST_F(ExpiryClockTest, IsNotHeldUpByAMachineThatBootsIn1970) {
  wall = Time();
  EXPECT_FALSE(clock->Latest());
  EXPECT_EQ(Trusted(), wall);
  wall = kMidnight;
  EXPECT_EQ(Trusted(), wall);
}

TEST_F(ExpiryClockTest, StartsFromTheNewestDataIfNothingWasSaved) {
  Start("", kMidnight - days(400));
  EXPECT_EQ(Trusted(), kMidnight - days(400));
  Start("", kMidnight + days(400));
  EXPECT_EQ(Trusted(), kMidnight);
  EXPECT_LE(clock->Horizon(kForever), kStorableTime.from);
}

}  // namespace
}  // namespace pilotlight::store
