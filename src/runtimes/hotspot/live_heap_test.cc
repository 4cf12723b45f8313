#include "runtimes/hotspot/live_heap.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace pilotlight::hotspot {
namespace {

using Kind = HeapReader::Kind;
constexpr std::int64_t kMiB = 1 << 20;

// One young collection a look. All figures are in MiB.
struct Program {
  std::int64_t leaked = 0;    // By each collection, as is the next.
  std::int64_t promoted = 0;  // And dead at once.
  std::int64_t capacity = 400;
  Kind kind = Kind::kStopsTheWorld;
  Duration age = 10s;
  std::uint64_t old_collections = 0;

  std::vector<std::int64_t> Gauge(int looks) const {
    LiveHeap heap(kind, true);
    HeapUse use{.old_collections = old_collections};
    std::int64_t live = 100;
    std::int64_t dead = 0;
    int since_marking = -1;
    std::vector<std::int64_t> gauge(looks);
    for (int look = 0; look < looks; ++look) {
      ++use.collections;
      live += leaked;
      dead += promoted;
      if (since_marking >= 0) ++since_marking;
      if (since_marking < 0 && dead >= capacity) {
        ++use.old_collections;
        since_marking = 0;
      }
      if (since_marking >= (kind == Kind::kG1 ? 2 : 0)) {
        dead = kind == Kind::kG1 ? std::max(dead - capacity / 3, 0L) : 0;
        if (dead == 0) since_marking = -1;
      }
      use.total = use.old = (live + dead) * kMiB;
      heap.Observe(use, age + 5s * look);
      gauge[look] = *heap.bytes() / kMiB;
    }
    return gauge;
  }
};

TEST(LiveHeap, ALeakShowsFromTheStart) {
  const auto gauge = Program{.leaked = 3}.Gauge(20);
  EXPECT_EQ(gauge[19] - gauge[9], 30);
}

TEST(LiveHeap, PromotedGarbageIsFlatAfterOneCycle) {
  for (const Kind kind : {Kind::kStopsTheWorld, Kind::kG1}) {
    const auto gauge = Program{.promoted = 10, .kind = kind}.Gauge(300);
    const auto [least, most] = std::ranges::minmax(std::span(gauge).subspan(55));
    EXPECT_EQ(least, 100);
    EXPECT_EQ(most, 100);
  }
}

TEST(LiveHeap, ALeakBesidePromotedGarbageHasItsOwnRate) {
  for (const Kind kind : {Kind::kStopsTheWorld, Kind::kG1}) {
    const auto gauge = Program{.leaked = 2, .promoted = 10, .kind = kind}.Gauge(300);
    // It stands still for the six collections in which G1 frees and is seen to have finished.
    for (int look = 100; look < 280; ++look) {
      EXPECT_NEAR(static_cast<double>(gauge[look + 20] - gauge[look]), 40, 14) << look;
    }
  }
}

TEST(LiveHeap, AnOldJvmCannotHaveLeakedAtThatRateAllAlong) {
  const auto gauge = Program{.promoted = 10, .age = 24h, .old_collections = 50}.Gauge(39);
  EXPECT_EQ(gauge.back(), gauge.front());
}

TEST(LiveHeap, ButALeakThatExplainsItsSizeShows) {
  const auto gauge = Program{.leaked = 1, .age = 10min, .old_collections = 2}.Gauge(21);
  EXPECT_EQ(gauge.back() - gauge.front(), 20);
}

TEST(LiveHeap, GarbageFromStartUpHidesLittleOfALeak) {
  LiveHeap heap(Kind::kStopsTheWorld, true);
  const auto look = [&](std::uint64_t number, std::uint64_t old_collections, std::int64_t size) {
    heap.Observe({number, old_collections, size * kMiB, size * kMiB}, 10s);
  };
  look(1, 0, 20);
  EXPECT_FALSE(heap.is_confirmed());
  look(2, 1, 17);
  EXPECT_TRUE(heap.is_confirmed());
  look(3, 1, 77);
  EXPECT_EQ(heap.bytes(), 71 * kMiB);
}

TEST(LiveHeap, AConcurrentCollectorIsReadAfterEachFall) {
  LiveHeap heap(Kind::kConcurrent, false);
  for (const auto& [used, live] : {std::pair(50, 50), {90, 50}, {20, 20}, {70, 20}, {30, 30}}) {
    heap.Observe({.total = used * kMiB}, std::nullopt);
    EXPECT_EQ(heap.bytes(), live * kMiB);
  }
}

}  // namespace
}  // namespace pilotlight::hotspot
