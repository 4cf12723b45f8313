#include <functional>

#include "analysis/growth.h"
#include "query/testing/scenario.h"
#include "reports/findings/findings.h"

namespace pilotlight {
namespace {

constexpr double kMiB = 1 << 20;
using Curve = std::function<double(double seconds)>;  // From the start of the process.
using Kind = Finding::Kind;

Curve Rising(double start, double per_second) {
  return [=](double seconds) { return (start + per_second * seconds) * kMiB; };
}

class LeaksTest : public testing::Test {
 protected:
  struct Process {
    std::string_view pid = "7";
    Duration from = 0s;
    Duration to = 110s;
    std::string_view service = "api";
  };

  // As `up` stores a gauge.
  void Hold(std::string_view type, std::string_view stack, const Curve& curve,
            const Process& process, LabelText more = {"backing", ""}) {
    for (Duration at = process.from; at < process.to; at += 5s) {
      const auto amount = std::llround(curve(ToSeconds(at - process.from)));
      data_->Add(
          type, stack, Value::Exact(amount), at,
          {{"service_name", process.service}, {"pid", process.pid}, {"source", "capture"}, more},
          5s);
    }
  }
  void Runs(std::string_view runtime, const Process& process) {
    Hold("__runtime_samples", "", Rising(1, 0), process, {"runtime", runtime});
  }
  void Kill(const Process& process, double mebibytes) {
    data_->Add("__oom_peak", "", Value::Exact(std::llround(mebibytes * kMiB)), process.to + 1s,
               {{"service_name", process.service}, {"pid", process.pid}});
  }

  Findings Search(const Selection& selection = {}) {
    return Must(QueryFindings(data_->querier(), selection));
  }
  Finding Only(const Selection& selection = {}) {
    const std::vector<Finding> all = Search(selection).findings;
    if (all.size() != 1) throw std::runtime_error(fmt::format("{} findings", all.size()));
    return all[0];
  }

  std::optional<Scenario> data_{110s};
};

TEST_F(LeaksTest, ResidentGrowthNamesNoFunctionButTheCommandAndTheLimit) {
  for (const std::string_view pid : {"7", "8"}) {
    Hold("rss", "", Rising(30, 0.25), {pid}, {"backing", "anon"});
    Hold("__memory_limit", "", Rising(413, 0), {pid});
    Hold("__memory_used", "", Rising(60, 0.5), {pid});
  }
  Hold("rss", "", Rising(30, 5), {.pid = "9", .service = "database"}, {"backing", "file"});
  const Finding leak = Only();
  EXPECT_EQ(leak.function, "");
  EXPECT_NEAR(leak.size.value / kMiB, 0.5, 0.01);
  EXPECT_TRUE(leak.ongoing);
  EXPECT_EQ(leak.command, "pilotlight record -t heap -p 7");
  EXPECT_TRUE(leak.summary.contains("limit of 413 MiB in 10m")) << leak.summary;
  EXPECT_EQ(Only({.type = "__resident"}).type, "rss");
}

TEST_F(LeaksTest, OneLeakInEveryGaugeIsOneFindingFromTheBest) {
  Hold("rss", "", Rising(30, 1), {});
  Hold("live_heap", "", Rising(3, 0.5), {});
  Hold("heap", "main;remember;malloc", Rising(1, 0.3), {});
  Hold("heap", "main;remember;build;malloc", Rising(1, 0.2), {});
  Hold("heap", "main;churn;malloc", [](double t) { return std::fmod(t, 15) * kMiB; }, {});
  const Finding leak = Only();
  EXPECT_EQ(leak.function, "remember");
  EXPECT_NEAR(leak.size.value / kMiB, 0.5, 0.01);
  EXPECT_EQ(leak.command, "");
}

TEST_F(LeaksTest, AHeapThatFillsIsNoLeakButOneThatSurvivesIs) {
  const Process healthy{.pid = "8", .service = "healthy"};
  for (const Process& process : {Process(), healthy}) {
    Runs("HotSpot 17", process);
    Hold("rss", "", Rising(60, 3), process);
    Hold("__heap_limit", "", Rising(512, 0), process);
  }
  Hold("live_heap", "", Rising(9, 0), healthy);
  Hold("live_heap", "", [](double t) { return Rising(9, 0.5)(std::floor(t / 30) * 30); }, {});
  const Finding leak = Only();
  EXPECT_EQ(leak.service.name, "api");
  EXPECT_NEAR(leak.size.value / kMiB, 0.5, 0.05);
  EXPECT_EQ(leak.limit, 512 * kMiB);
  EXPECT_TRUE(std::ranges::any_of(Search().unsearched, [](const Unsearched& each) {
    return each.sought == "leaks" && each.services == std::vector<ServiceId>{{"healthy"}};
  }));
}

TEST_F(LeaksTest, TasksThatPileUpAreOneLeakWithTheirMemory) {
  Hold("tasks", "notify;runtime.chansend", [](double t) { return 20 * t; }, {});
  Hold("tasks", "serve;runtime.netpollblock", [](double) { return 500; }, {});
  Hold("rss", "", Rising(10, 0.1), {});
  const Finding leak = Only();
  EXPECT_EQ(leak.unit, "count/second");
  EXPECT_NEAR(leak.size.value, 20, 0.1);
  EXPECT_EQ(leak.stack.at(0), "notify");
}

TEST_F(LeaksTest, AYoungCacheIsGrowingAndNoAllClear) {
  data_.emplace(60s);
  Hold("heap", "main;cache;malloc", Rising(0, 2), {.to = 60s});
  const Findings found = Search();
  EXPECT_TRUE(found.findings.empty());
  EXPECT_TRUE(found.notes.at(0).contains("is growing"));
  EXPECT_TRUE(std::ranges::count(found.unsearched, "leaks", &Unsearched::sought));
}

TEST_F(LeaksTest, ALeakOutlivesItsProcessInAnyLongerRange) {
  data_.emplace(6h);
  const Process before{"7", 2h, 2h + 130s};
  const Process after{"8", 2h + 130s, 6h};
  Hold("heap", "main;remember;malloc", Rising(0, 0.5), before);
  Hold("heap", "main;cache;malloc", Rising(50, 0), before);
  Hold("heap", "main;cache;malloc", [](double t) { return std::min(t, 50.0) * kMiB; }, after);
  for (const Duration margin : {Duration(0s), Duration(20min), Duration(4h)}) {
    const Finding leak =
        Only({.range = {kStart + 2h + 1min - margin, kStart + 2h + 2min + margin}});
    EXPECT_EQ(leak.function, "remember");
    EXPECT_FALSE(leak.ongoing);
  }
  EXPECT_TRUE(Search({.range = {kStart + 3h, kStart + 6h}}).findings.empty());

  const Selection heap{.type = "heap", .range = {kStart + 2h, kStart + 2h + 5min}};
  const Growth growth = ComputeGrowth(
      Must(data_->querier().MergeFunctions(heap, {.step = 10s, .labels = {"pid"}})), 0);
  ASSERT_EQ(growth.sites.size(), 2);
  EXPECT_EQ(growth.sites[0].function, "remember");
  EXPECT_TRUE(growth.sites[0].growing);
  EXPECT_FALSE(growth.sites[1].growing);
}

TEST_F(LeaksTest, ASlowLeakIsFoundFromTheLastMinutesOfALongLife) {
  data_.emplace(8h);
  Hold("rss", "", [](double t) { return (100 + t / 500 + std::fmod(t, 60) / 20) * kMiB; },
       {.to = 8h});
  EXPECT_NEAR(Only({.range = {kStart + 8h - 15min, kStart + 8h}}).size.value / kMiB, 0.002, 2e-4);
}

TEST_F(LeaksTest, AKillIsToldWithTheLeakBeforeItOrWithWhatWasLive) {
  const Process leaking{.to = 40s};
  Hold("rss", "", Rising(10, 5), leaking);
  Kill(leaking, 210);
  const Process greedy{.pid = "8", .to = 60s, .service = "report"};
  Hold("rss", "", Rising(90, 0), greedy);
  Hold("heap", "main;load_table;malloc", Rising(80, 0), greedy);
  Kill(greedy, 128);
  std::vector<Finding> all = Search().findings;
  ASSERT_EQ(all.size(), 2);
  std::ranges::sort(all, {}, &Finding::service);
  EXPECT_EQ(all[0].kind, Kind::kLeak);
  EXPECT_TRUE(all[0].summary.contains("killed process 7")) << all[0].summary;
  EXPECT_EQ(all[1].kind, Kind::kOom);
  EXPECT_EQ(all[1].function, "load_table");
}

}  // namespace
}  // namespace pilotlight
