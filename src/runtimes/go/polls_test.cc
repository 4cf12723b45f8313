#include <gtest/gtest.h>

#include "runtimes/go/goroutines.h"
#include "runtimes/go/heap_profile.h"
#include "runtimes/testing/fake_go.h"
#include "runtimes/testing/fake_poll.h"

namespace pilotlight::go {
namespace {

class GoPollTest : public testing::Test {
 protected:
  // The total of a type in a new poll, or -1 if that counted a failure instead.
  std::int64_t Polled(std::string_view type) {
    FakePoll poll;
    goroutines_.Report(poll);
    heap_.Report(poll);
    EXPECT_FALSE(poll.failed.contains(type) && poll.totals.contains(type));
    return poll.failed.contains(type) ? -1 : static_cast<std::int64_t>(poll.totals[type].sum);
  }

  FakeGo go_;
  Functions functions_{go_.program.functions, go_};
  Labels labels_{std::nullopt, go_};
  Goroutines goroutines_{go_.program, go_, functions_, labels_};
  HeapProfile heap_{go_.program, go_, functions_};
};

TEST_F(GoPollTest, AllocationsCountOnceAsTheyMoveBetweenCycles) {
  EXPECT_EQ(Polled("alloc_objects"), 0);
  go_.SetCounts(2, 5, 0);
  EXPECT_EQ(Polled("alloc_objects"), 5);
  go_.SetCounts(0, 15, 4);
  go_.SetCounts(2, 0, 0);
  EXPECT_EQ(Polled("alloc_objects"), 0);
}

TEST_F(GoPollTest, ACycleIsLiveOnlyOnceItHasBeenSwept) {
  go_.SetCounts(1, 100, 0);
  EXPECT_EQ(Polled("heap_objects"), 6);
  EXPECT_EQ(Polled("heap_objects"), 6);
  go_.SetCounts(1, 100, 30);
  EXPECT_EQ(Polled("heap_objects"), 6);
  go_.SetCounts(1, 100, 99);
  EXPECT_EQ(Polled("heap_objects"), 6);
  EXPECT_EQ(Polled("heap_objects"), 7);
}

TEST_F(GoPollTest, AListOfBucketsThatLoopsIsACountedFailure) {
  go_.Put(FakeGo::kBucket + 8, {FakeGo::kBucket});
  EXPECT_EQ(Polled("heap"), -1);
  EXPECT_EQ(Polled("live_heap"), 4096);
}

TEST_F(GoPollTest, GoroutinesOfAnotherLayoutAreACountedFailure) {
  EXPECT_EQ(Polled("tasks"), 1);
  go_.Put(FakeGo::kGoroutine + 32, {0});
  EXPECT_EQ(Polled("tasks"), -1);
  go_.Put(FakeGo::kVariables + 8, {UINT64_MAX});
  EXPECT_EQ(Polled("offcpu"), -1);
}

#ifndef UNWIND_ARM64
TEST_F(GoPollTest, AFrameUnlocksOnlyTheMutexThatItsCodeNames) {
  CodeReader code(go_, functions_);
  const GoroutineStack::Frame frame{{FakeGo::kHolder}, FakeGo::kGoStack};
  EXPECT_EQ(NextUse({FakeGo::kMutex}, frame, {}, code, go_), LockUse::kUnlock);
  EXPECT_EQ(NextUse({FakeGo::kMutex + 8}, frame, {}, code, go_), LockUse::kNone);
}
#endif

}  // namespace
}  // namespace pilotlight::go
