#include "capture/batch/waits/resting_places.h"

#include <gtest/gtest.h>

namespace pilotlight {
namespace {

constexpr Instant kStart{1000s};
constexpr Instant kOldThread{1s};

bool Judge(RestingPlaces& places, const RestingPlaces::Wait& wait) {
  places.Observe(wait);
  return places.IsRest(wait);
}

TEST(RestingPlaces, ALongWaitMakesItsPlaceRestForAWhile) {
  RestingPlaces places;
  EXPECT_FALSE(Judge(places, {1, kStart, kStart + 6s, kOldThread}));
  EXPECT_TRUE(Judge(places, {1, kStart, kStart + 11s, kOldThread}));
  EXPECT_TRUE(Judge(places, {1, kStart + 12s, kStart + 13s, kOldThread}));
  EXPECT_FALSE(Judge(places, {2, kStart + 12s, kStart + 13s, kOldThread}));
  EXPECT_FALSE(Judge(places, {1, kStart + 60s, kStart + 61s, kOldThread}));
}

TEST(RestingPlaces, AThreadThatHasNeverWorkedRestsToTheEndOfItsWait) {
  RestingPlaces places;
  EXPECT_TRUE(Judge(places, {1, kStart + 1ms, kStart + 1s, kStart}));
  EXPECT_TRUE(Judge(places, {1, kStart + 1ms, kStart + 2s, kStart, /*ended=*/true}));
}

TEST(RestingPlaces, AThreadForEachRequestDoesNotRest) {
  RestingPlaces places;
  EXPECT_FALSE(Judge(places, {1, kStart + 1ms, kStart + 1s, kStart, /*ended=*/true}));
  EXPECT_FALSE(Judge(places, {1, kStart + 1s, kStart + 3s, kStart + 1s}));
}

}  // namespace
}  // namespace pilotlight
