#include "profile/long_wait.h"
#include "reports/findings/log.h"
#include "reports/findings/testing/fixture.h"

namespace pilotlight {
namespace {

class WaitFindingsTest : public FindingsFixture {
 protected:
  struct Thread {
    std::string_view stack;
    std::string_view tid;
  };

  // In parts of a batch each, as capture stores it.
  void WaitLong(std::string_view type, Thread thread, Duration from, Duration to,
                LabelText awaited) {
    for (Duration at = from; at < to; at += 5s) {
      const Duration span = std::min<Duration>(5s, to - at);
      data_.Add(type, thread.stack, Value::Exact(span.count()), at,
                {awaited,
                 {"pid", "7"},
                 {"tid", thread.tid},
                 {long_wait::kLabel, at == from ? long_wait::kStart : long_wait::kContinued}},
                span);
    }
  }
  void WaitForLock(Thread waiter, std::string_view lock, Thread holder, Duration from,
                   Duration to) {
    WaitLong("lock", waiter, from, to, {"lock", lock});
    WaitLong("lock_blame", holder, from, to, {"lock", lock});
  }
  void Contend(Duration from, Duration to) {
    for (Duration at = from; at < to; at += 1s) {
      for (const auto& [type, stack] :
           {std::pair("lock", "main;get"), {"lock_blame", "main;evict"}}) {
        data_.Add(type, stack, Value::Sampled(2e9), at, {{"lock", "cache"}, {"pid", "7"}}, 1s);
      }
    }
  }
  void Idle(Duration length) {
    for (Duration at = 0s; at < length; at += 2s) data_.Cpu("main;tick", 1, at, {{"pid", "7"}});
  }
};

TEST_F(WaitFindingsTest, FindsAStallAndAContendedMinuteInADay) {
  Idle(24h);
  WaitForLock({"main;serve", "1"}, "table", {"main;refresh", "2"}, 2h, 2h + 6s);
  Contend(5h, 5h + 1min);
  const std::vector<Finding> found = Found();
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].kind, Finding::Kind::kContention);
  EXPECT_EQ(found[0].range, (TimeRange{kStart + 5h, kStart + 5h + 1min}));
  EXPECT_EQ(found[1].summary,
            "serve stalled for 6s, waiting for lock table, while refresh held it");
}

TEST_F(WaitFindingsTest, GivesADeadlockOnceWithBothStacks) {
  Idle(1min);
  const Thread split{"main;split", "1"};
  const Thread merge{"main;merge", "2"};
  WaitForLock(split, "right", merge, 20s, 1min);
  WaitForLock(merge, "left", split, 20s, 1min);
  WaitForLock({"main;read", "3"}, "left", split, 25s, 1min);
  const Finding finding = Only(Finding::Kind::kDeadlock);
  EXPECT_EQ(finding.stack.back(), "split");
  EXPECT_EQ(finding.holder_stack.back(), "merge");
  EXPECT_TRUE(finding.ongoing);
}

TEST_F(WaitFindingsTest, TakesALongWaitForAnUnknownHolderForAStall) {
  Idle(1min);
  WaitForLock({"main;update", "1"}, "row", {"[unknown holder]", ""}, 20s, 26s);
  EXPECT_EQ(Only(Finding::Kind::kStall).function, "update");
}

TEST_F(WaitFindingsTest, FindsASlowBackendBesideALongerSpellOfPolls) {
  Idle(20min);
  const auto wait = [&](std::string_view stack, std::string_view length, Duration at) {
    data_.Add("offcpu", stack, Value::Exact(3'000'000'000), at,
              {{"wait", "network"}, {"peer", "10.0.0.7:80"}, {long_wait::kLabel, length}}, 1s);
  };
  for (Duration at = 0s; at < 10min; at += 1s) wait("main;watch", long_wait::kContinued, at);
  for (Duration at = 15min; at < 17min; at += 1s) wait("main;quote", "brief", at);
  EXPECT_EQ(Only(Finding::Kind::kWait).function, "quote");
}

TEST_F(WaitFindingsTest, TellsAStalledCallFromALongPoll) {
  Idle(2min);
  for (Duration at = 0s; at < 2min; at += 10s) {
    WaitLong("offcpu", {"main;watch", "1"}, at, at + 10s, {"wait", "network"});
    data_.Add("offcpu", "main;query", Value::Exact(5'000'000), at, {{"wait", "network"}}, 5ms);
  }
  for (const Duration at : {31s, 52s, 73s, 94s}) {
    WaitLong("offcpu", {"main;query", "2"}, at, at + 2s, {"wait", "network"});
  }
  EXPECT_TRUE(Only(Finding::Kind::kStall).summary.starts_with("query stalled 4 times"));
}

TEST_F(WaitFindingsTest, TellsASlowBackendFromManyQuickQueries) {
  Idle(1min);
  for (Duration at = 0s; at < 1min; at += 1s) {
    data_.Add("offcpu", "main;quote", Value::Exact(3'000'000'000), at,
              {{"wait", "network"}, {"peer", "10.0.0.7:80"}, {long_wait::kLabel, "brief"}}, 1s);
    data_.Add("offcpu", "main;query", Value::Exact(3'000'000'000), at,
              {{"wait", "network"}, {"peer", "10.0.0.8:5432"}}, 1s);
  }
  EXPECT_TRUE(Only(Finding::Kind::kWait).summary.contains("in quote for 10.0.0.7:80"));
}

TEST_F(WaitFindingsTest, MakesNothingOfAWaitWhoseCallersAreUnknown) {
  Idle(1min);
  const StackId cut = AddFoldedStack(data_.dictionary(), "pool", Cut::kNoUnwindInfo);
  const StackId whole = AddFoldedStack(data_.dictionary(), "main;borrow");
  for (Duration at = 0s; at < 1min; at += 1s) {
    for (const StackId stack : {cut, whole}) {
      data_.Add("offcpu", stack, Value::Exact(3'000'000'000), at,
                {{"wait", "other"}, {long_wait::kLabel, "brief"}}, 1s);
    }
  }
  EXPECT_EQ(Only(Finding::Kind::kWait).function, "borrow");
}

// A store that grows, as a server's does.
class FindingLogTest : public testing::Test {
 protected:
  void Write(Duration from, Duration to, bool contended) {
    Batch batch{.range = {kStart + from, kStart + to}};
    const auto add = [&](std::string_view type, std::string_view stack, Value value, Duration at) {
      batch.samples.push_back({kStart + at,
                               1s,
                               batch.AddType(*KnownType(type)),
                               AddFoldedStack(batch.dictionary, stack),
                               {},
                               value});
    };
    for (Duration at = from; at < to; at += 1s) {
      add("cpu", "main;tick", Value::Ticks(kTick.count(), 1), at);
      if (contended) add("lock", "main;get", Value::Exact(2'000'000'000), at);
    }
    Must(source_.store.Write(batch));
  }
  void Refresh() {
    Querier querier = Must(Querier::Open(source_));
    Must(log_.Refresh(querier));
  }
  std::vector<Finding> Answer(TimeRange range = {}) {
    Querier querier = Must(Querier::Open(source_));
    return Must(log_.Answer(querier, {.range = range})).findings;
  }

  CountingStore source_;
  FindingLog log_;
};

TEST_F(FindingLogTest, KeepsAFindingsStartAndGivesItAnEnd) {
  for (Duration at = 0s; at < 50min; at += 2min) {
    Write(at, at + 2min, /*contended=*/at >= 4min);
    Refresh();
  }
  const int reads = source_.merge_count;
  std::vector<Finding> found = Answer({kStart + 45min});
  EXPECT_EQ(source_.merge_count, reads);
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].range, (TimeRange{kStart + 4min, kStart + 50min}));
  EXPECT_NEAR(found[0].size.value, 2 * 46 * 60e9, 60e9);
  EXPECT_TRUE(found[0].ongoing);

  Write(50min, 52min, /*contended=*/false);
  Refresh();
  found = Answer();
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].range, (TimeRange{kStart + 4min, kStart + 50min}));
  EXPECT_FALSE(found[0].ongoing);
}

TEST_F(FindingLogTest, SearchesSamplesThatArriveLate) {
  Write(0s, 1min, /*contended=*/false);
  Write(2h, 2h + 1min, /*contended=*/false);
  Refresh();
  EXPECT_TRUE(Answer().empty());
  Write(1min, 2min, /*contended=*/true);
  EXPECT_EQ(Answer().size(), 1);
}

}  // namespace
}  // namespace pilotlight
