#include <random>

#include "query/testing/scenario.h"
#include "reports/findings/findings.h"

namespace pilotlight {
namespace {

constexpr std::string_view kWork = "runtime.main;main.serve";
constexpr std::string_view kCollector = "runtime.gcBgMarkWorker;runtime.gcDrain";

class CollectionTest : public testing::Test {
 protected:
  void Serve(Duration from, Duration to, double cores, double collecting,
             std::string_view pid = "7", std::string_view collector = kCollector) {
    for (Duration at = from; at < to; at += 1s) {
      for (const auto& [stack, share] :
           {std::pair(kWork, 1 - collecting), {collector, collecting}}) {
        const int ticks = std::poisson_distribution<int>(100 * cores * share)(random_);
        data_.Cpu(stack, ticks, at, {{"service_name", "api"}, {"pid", pid}});
      }
    }
  }

  std::vector<Finding> Found(const Selection& selection = {}) {
    std::vector<Finding> found = Must(QueryFindings(data_.querier(), selection)).findings;
    std::erase_if(found,
                  [](const Finding& each) { return each.kind != Finding::Kind::kCollection; });
    return found;
  }

  Scenario data_{10min};
  std::mt19937_64 random_{1};
};

TEST_F(CollectionTest, NamesTheAllocatorsOfALargeShare) {
  Serve(0s, 10min, 0.5, 0.4);
  for (Duration at = 0s; at < 10min; at += 1s) {
    for (const auto& [stack, blocks] :
         {std::pair("main.export;bytes.growSlice;runtime.mallocgc", 80),
          {"main.parse;runtime.mallocgc", 18},
          {"main.log;runtime.mallocgc", 2}}) {
      data_.Add("alloc", stack, Value::Ticks(Int128{blocks} << 20, blocks), at,
                {{"service_name", "api"}});
    }
  }
  const std::vector<Finding> found = Found();
  ASSERT_EQ(found.size(), 1);
  EXPECT_NEAR(found[0].size.value, 0.4, 0.02);
  EXPECT_EQ(found[0].function, "main.export");
  EXPECT_TRUE(
      found[0].summary.ends_with("MiB/s, most of all in main.export (80%), main.parse (18%)"))
      << found[0].summary;
  EXPECT_TRUE(found[0].ongoing);
}

TEST_F(CollectionTest, FindsAShareThatHasGrownInAnyRangeThatOverlapsIt) {
  Serve(0s, 5min, 1, 0.03);
  Serve(5min, 6min, 1, 0.14, "7", "main.render;runtime.mallocgc;runtime.gcAssistAlloc");
  Serve(6min, 10min, 1, 0.03);
  for (const TimeRange range : {TimeRange(), TimeRange{kStart + 330s, kStart + 340s}}) {
    const std::vector<Finding> found = Found({.range = range});
    ASSERT_EQ(found.size(), 1);
    EXPECT_EQ(found[0].range, (TimeRange{kStart + 5min, kStart + 6min}));
    EXPECT_TRUE(found[0].summary.contains("up from 3%; collections are set off"))
        << found[0].summary;
    EXPECT_EQ(found[0].function, "main.render");
  }
  EXPECT_TRUE(Found({.range = {kStart + 8min, kStart + 10min}}).empty());
}

TEST_F(CollectionTest, IgnoresAModestShareAndAnIdleRuntime) {
  Serve(0s, 5min, 1, 0.15);
  Serve(5min, 10min, 0.02, 0.7);
  EXPECT_TRUE(Found().empty());
}

TEST_F(CollectionTest, IgnoresStartUpAndBriefJobs) {
  Serve(0s, 2min, 1, 0.02);
  Serve(2min, 210s, 1, 0.6, "8");
  Serve(210s, 7min, 1, 0.02, "8");
  Serve(7min, 435s, 1, 0.6, "8");
  Serve(435s, 9min, 1, 0.02, "8");
  Serve(9min, 560s, 1, 0.02, "8");
  Serve(560s, 10min, 1, 0.6, "9");
  EXPECT_TRUE(Found().empty());
}

}  // namespace
}  // namespace pilotlight
