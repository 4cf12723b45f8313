#include "base/testing/support.h"
#include "profile/memory_store.h"
#include "profile/testing/folded.h"

namespace pilotlight {
namespace {

constexpr Time kNoon = TimeFromNanos(1'700'000'000'000'000'000);

void AddSample(Batch& batch, std::string_view stack, std::string_view host, Duration at,
               std::int64_t sum, Duration span = {}) {
  batch.samples.push_back({kNoon + at, span, 0, AddFoldedStack(batch.dictionary, stack),
                           batch.dictionary.AddLabels({{"host", host}}), Value::Sampled(sum)});
}

TEST(Dictionary, HoldsEachThingOnce) {
  Dictionary dictionary;
  EXPECT_EQ(AddFoldedStack(dictionary, "a;b"), AddFoldedStack(dictionary, "a;b"));
  EXPECT_NE(AddFoldedStack(dictionary, "a;b"), AddFoldedStack(dictionary, "a;b", Cut::kTooDeep));
  const LabelSetId set = dictionary.AddLabels({{"z", "1"}, {"a", "old"}, {"a", "2"}, {"e", ""}});
  EXPECT_EQ(set, dictionary.AddLabels({{"a", "2"}, {"z", "1"}}));
  EXPECT_EQ(dictionary.LabelValue(set, "a"), "2");
}

TEST(Selector, MatchesAsPrometheusDoes) {
  Dictionary dictionary;
  const LabelSetId set = dictionary.AddLabels({{"host", "web-1"}, {"a b", "x\"y"}});
  const auto matches = [&](const char* text) {
    return Must(Selector::Parse(Must(Selector::Parse(text)).ToString())).Matches(dictionary, set);
  };
  for (const char* text : {"{}", "", R"({host=~"web-\d", zone="",})", R"("a b"='x"y')"}) {
    EXPECT_TRUE(matches(text)) << text;
  }
  for (const char* text : {R"({host=~"web"})", R"({host!="web-1"})", R"({zone!~".*"})"}) {
    EXPECT_FALSE(matches(text)) << text;
  }
}

TEST(Selector, SaysWhereItIsWrong) {
  EXPECT_TRUE(FailsWith(Selector::Parse("{host=web}"), "a value in quotes at column 7"));
  EXPECT_TRUE(FailsWith(Selector::Parse(R"({host="web")"), "',' or '}'"));
  EXPECT_TRUE(FailsWith(Selector::Parse(R"({host=~"("})"), "bad regular expression"));
}

TEST(MemoryStore, SelectsByLabelAndTimeAndCountsABatchOnce) {
  Batch batch{.id = {1, 2}, .types = {*KnownType("cpu")}};
  AddSample(batch, "main;a", "x", 0s, 10);
  AddSample(batch, "main;a", "x", 1s, 20);
  AddSample(batch, "main;b", "x", 2s, 40);
  AddSample(batch, "main;a", "y", 1s, 80);
  MemoryStore store;
  Must(store.Write(batch));
  Must(store.Write(batch));
  const Query query{"", Must(Selector::Parse("host='x'")), {kNoon, kNoon + 2s}};
  const Profile profile = Must(store.Merge(query, {}));
  EXPECT_EQ(SumsByStack(profile), (FoldedSums{{"main;a", 30}}));
  EXPECT_TRUE(profile.Total() == (Value{30, 2, 10 * 10 + 20 * 20}));
  EXPECT_TRUE(FailsWith(store.Merge({"heap"}, {}), "choose from: cpu"));
}

TEST(MemoryStore, AveragesAGaugeOverTimeAndSumsItOverProcesses) {
  Batch batch{.types = {*KnownType("heap")}};
  AddSample(batch, "cache", "x", 0s, 100, 10s);
  AddSample(batch, "cache", "x", 10s, 300, 10s);
  AddSample(batch, "brief", "y", 0s, 50, 10s);
  MemoryStore store;
  Must(store.Write(batch));
  EXPECT_EQ(SumsByStack(Must(store.Merge({}, {}))), (FoldedSums{{"cache", 200}, {"brief", 25}}));
  const Query late{.range = {kNoon + 12s, kNoon + 1h}};
  EXPECT_EQ(SumsByStack(Must(store.Merge(late, {}))), (FoldedSums{{"cache", 300}}));
}

TEST(MemoryStore, NamesFramesAfterTheFact) {
  Batch batch{.types = {*KnownType("cpu")}};
  const FrameId frame = batch.dictionary.AddFrame(
      {FrameKind::kNative, batch.dictionary.AddBinary("ab12", "/lib/libx.so"), 0x1a2f, 0x1a20});
  batch.samples.push_back({.stack = batch.dictionary.AddStack({{&frame, 1}}), .value = {1, 1}});
  MemoryStore store;
  Must(store.Write(batch));
  EXPECT_EQ(SumsByStack(Must(store.Merge({}, {}))), (FoldedSums{{"libx.so+0x1a20", 1}}));
  Must(store.AddNames({"ab12", {{0x1a2f, {{"outer"}, {"inner"}}}}}));
  EXPECT_EQ(SumsByStack(Must(store.Merge({}, {}))), (FoldedSums{{"outer;inner", 1}}));
}

}  // namespace
}  // namespace pilotlight
