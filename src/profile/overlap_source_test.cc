#include "profile/overlap_source.h"

#include <gtest/gtest.h>

#include "base/testing/support.h"
#include "profile/memory_store.h"
#include "profile/testing/folded.h"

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
  FoldedSums Sums(std::string_view where) {
    return SumsByStack(Must(source->Merge({.selector = Must(Selector::Parse(where))}, {})));
  }

  std::shared_ptr<MemoryStore> store = std::make_shared<MemoryStore>();
  std::unique_ptr<Source> source = WithoutDoubleCounting(store);
};

TEST_F(OverlapTest, PushedTimeCountsOnlyWhereNoneWasCaptured) {
  Add("api", "capture", {2, 3, 5});
  Add("api", "push", {0, 1, 2, 3, 4, 5, 6});
  Add("web", "push", {2, 3});
  EXPECT_EQ(Sums("{}"), (FoldedSums{{"api;capture", 3}, {"api;push", 4}, {"web;push", 2}}));
  const Profile totals = Must(source->Totals({.type = "cpu"}, {}));
  ASSERT_EQ(totals.rows.size(), 1);
  EXPECT_EQ(totals.Total().count, 9);
  EXPECT_EQ(Must(source->Samples({}, 9)).samples.size(), 9);
  EXPECT_FALSE(source->Samples({}, 8));
}

TEST_F(OverlapTest, PushedTimeCanStillBeAskedFor) {
  Add("api", "capture", {0});
  Add("api", "push", {0});
  EXPECT_EQ(Sums(R"({source=~".+"})"), (FoldedSums{{"api;capture", 1}, {"api;push", 1}}));
  EXPECT_EQ(Sums(R"({span_id="7"})"), (FoldedSums{{"api;push", 1}}));
}

}  // namespace
}  // namespace pilotlight
