#include "query/querier.h"

#include <future>

#include "query/testing/scenario.h"

namespace pilotlight {
namespace {

class OverlapTest : public testing::Test {
 protected:
  // One sample in each of the minutes, whose stack is the service and the source.
  void Add(std::string_view service, std::string_view origin, std::initializer_list<int> minutes) {
    Batch batch{.types = {*KnownType("cpu")}};
    const LabelSetId labels = batch.dictionary.AddLabels(
        {{"service_name", service}, {"source", origin}, {"span_id", origin == "push" ? "7" : ""}});
    const StackId stack = AddFoldedStack(batch.dictionary, fmt::format("{};{}", service, origin));
    for (const int minute : minutes) {
      const Time time = Time(20'000 * 24h) + minute * 1min + (origin == "push" ? 1s : 30s);
      batch.samples.push_back({time, {}, 0, stack, labels, Value::Ticks(1, 1)});
      batch.range = batch.range.Hull({time, time + 1s});
    }
    Must(store->Write(batch));
  }
  Querier querier() { return Must(Querier::Open(*store)); }
  FoldedSums Sums(std::string_view where) {
    return SumsByStack(Must(querier().Merge({.selector = Must(Selector::Parse(where))}, {})));
  }

  std::shared_ptr<MemoryStore> store = std::make_shared<MemoryStore>();
};

TEST_F(OverlapTest, PushedTimeCountsOnlyWhereNoneWasCaptured) {
  Add("api", "capture", {2, 3, 5});
  Add("api", "push", {0, 1, 2, 3, 4, 5, 6});
  Add("web", "push", {2, 3});
  EXPECT_EQ(Sums("{}"), (FoldedSums{{"api;capture", 3}, {"api;push", 4}, {"web;push", 2}}));
  const Profile totals = Must(querier().Totals({.type = "cpu"}, {}));
  ASSERT_EQ(totals.rows.size(), 1);
  EXPECT_EQ(totals.Total().count, 9);
  EXPECT_EQ(Must(querier().Samples({}, 9)).samples.size(), 9);
  EXPECT_FALSE(querier().Samples({}, 8));
}

TEST_F(OverlapTest, PushedTimeCanStillBeAskedFor) {
  Add("api", "capture", {0});
  Add("api", "push", {0});
  EXPECT_EQ(Sums(R"({source=~".+"})"), (FoldedSums{{"api;capture", 1}, {"api;push", 1}}));
  EXPECT_EQ(Sums(R"({span_id="7"})"), (FoldedSums{{"api;push", 1}}));
}

Selection Wall(std::string_view where = "") { return {"wall", Must(Selector::Parse(where))}; }

TEST(WallTime, IsTheThreeStatesTogether) {
  Scenario data;
  data.Add("cpu", "main;f", Value::Exact(1)).Add("runqueue", "main;f", Value::Exact(2));
  data.Add("offcpu", "main;g", Value::Exact(4), 1s, {{"wait", "disk"}});
  Querier& querier = data.querier();
  EXPECT_EQ(SumsByStack(Must(querier.Merge(Wall()))), (FoldedSums{{"main;f", 3}, {"main;g", 4}}));
  EXPECT_EQ(Must(querier.Totals(Wall(), {.labels = {"state"}})).rows.size(), 3);
  EXPECT_EQ(Must(querier.Totals(Wall(R"({state!="running"})"))).Total().sum, 6);
  EXPECT_EQ(Must(querier.Samples(Wall(), 3)).samples.size(), 3);
  EXPECT_TRUE(FailsWith(querier.Samples(Wall(), 2), "more than 2"));
  EXPECT_EQ(querier.types().size(), 4);
  EXPECT_TRUE(Must(querier.Labels(Wall())).at("state").contains("blocked"));
  EXPECT_TRUE(FailsWith(Scenario().Cpu("f", 1).querier().Merge(Wall()), "not collected"));
}

TEST(Overlap, IsNotBetweenNamespaces) {
  Scenario data(1min);
  const auto add = [&data](std::string_view origin, std::string_view name_space) {
    data.Add("cpu", fmt::format("{};in {}", origin, name_space), Value::Exact(1), 0s,
             {{"source", origin}, {"service_name", "api"}, {"namespace", name_space}}, 1min);
  };
  add("capture", "prod");
  for (const std::string_view name_space : {"prod", "staging", ""}) add("push", name_space);
  EXPECT_EQ(SumsByStack(Must(data.querier().Merge({}))),
            (FoldedSums{{"capture;in prod", 1}, {"push;in staging", 1}}));
}

TEST(Overlap, IsJudgedByHostAndNeverByServiceAlone) {
  Scenario data(1min);
  const auto add = [&data](std::string_view type, std::string_view origin, std::string_view service,
                           LabelText host, int sum) {
    data.Add(type, fmt::format("{};{};{}", service, origin, host.value), Value::Exact(sum), 0s,
             {{"source", origin}, {"service_name", service}, host}, 1min);
  };
  for (const auto& [pushed, captured] :
       {std::pair("cpu", "cpu"), {"lock", "lock"}, {"wall", "offcpu"}}) {
    add(captured, "capture", "api", {"host", "a"}, 10);
    add(pushed, "push", "api", {"hostname", "a"}, 11);
    add(pushed, "push", "api", {"hostname", "b"}, 100);
    add(pushed, "push", "api", {"host", "c"}, 1000);
    add(pushed, "push", "api", {"env", "fleet"}, 10'000);
  }
  const FoldedSums counted{
      {"api;capture;a", 10}, {"api;push;b", 100}, {"api;push;c", 1000}, {"api;push;fleet", 10'000}};
  EXPECT_EQ(SumsByStack(Must(data.querier().Merge({"cpu"}))), counted);
  EXPECT_EQ(SumsByStack(Must(data.querier().Merge({"lock"}))), counted);
  EXPECT_EQ(Must(data.querier().Totals(Wall())).Total().sum, 11'120);  // Captured `cpu` too.
}

TEST(WallTime, IncludesWhatSdksPushUnderThatName) {
  Scenario data;
  data.Add("offcpu", "f", Value::Exact(1), 0s, {{"source", "capture"}});
  data.Add("wall", "g", Value::Exact(2), 0s, {{"source", "push"}, {"host", "other"}});
  EXPECT_EQ(Must(data.querier().Totals(Wall())).Total().sum, 3);
}

TEST(QueryMemory, OneLargeRequestRunsAtATimeAndSmallOnesPass) {
  MemoryBudget budget(1600, /*max_requests=*/4);
  auto first = std::make_optional<MemoryAccount>(budget, std::stop_token());
  Must(first->Charge(1000));
  auto second =
      std::async(std::launch::async, [&budget] { return MemoryAccount(budget, {}).Charge(1000); });
  EXPECT_EQ(second.wait_for(10ms), std::future_status::timeout);
  Must(MemoryAccount(budget, {}).Charge(100));
  const std::stop_source gone;
  gone.request_stop();
  EXPECT_EQ(MemoryAccount(budget, gone.get_token()).Charge(101).error().code,
            ErrorCode::kCancelled);
  EXPECT_TRUE(FailsWith(first->Charge(301), "narrow the time range"));
  first.reset();
  EXPECT_TRUE(second.get());
}

}  // namespace
}  // namespace pilotlight
