#include "analysis/call_tree.h"

#include <gtest/gtest.h>

#include <random>

#include "profile/testing/folded.h"

namespace pilotlight {
namespace {

Profile ProfileOf(const FoldedSums& sums) {
  Profile profile{.type = {"samples", "count"}};
  for (const auto& [stack, sum] : sums) {
    profile.rows.push_back(
        {.stack = AddFoldedStack(profile.dictionary, stack), .value = Value::Ticks(sum, sum)});
  }
  return profile;
}

// Each node under its path.
std::map<std::string, CallTree::Node> ByPath(const CallTree& tree) {
  std::map<std::string, CallTree::Node> nodes;
  std::vector<std::string> path;
  for (const CallTree::Node& node : tree.nodes) {
    path.resize(node.depth);
    path.push_back(tree.names[node.name]);
    nodes[JoinText(path, ";")] = node;
  }
  return nodes;
}

FoldedSums Totals(const CallTree& tree) {
  FoldedSums totals;
  for (const auto& [path, node] : ByPath(tree)) totals[path] = node.total.sum;
  return totals;
}

const FoldedSums kSmall{{"main;a;b", 6}, {"main;a", 1}, {"main;b;c;b", 3}};

TEST(CallTree, MergesStacksFromEitherEnd) {
  const Profile profile = ProfileOf(kSmall);
  EXPECT_EQ(Totals(BuildTree(profile, {.max_depth = 2})),
            (FoldedSums{{"all", 10}, {"all;main", 10}, {"all;main;a", 7}, {"all;main;b", 3}}));
  EXPECT_EQ(Totals(BuildTree(profile, {.inverted = true, .max_depth = 1})),
            (FoldedSums{{"all", 10}, {"all;a", 1}, {"all;b", 9}}));
}

TEST(CallTree, CountsARecursiveFunctionOnceAsARoot) {
  const Profile profile = ProfileOf(kSmall);
  EXPECT_EQ(Totals(BuildTree(profile, {.function = "b"})), (FoldedSums{{"b", 9}}));
  EXPECT_EQ(Totals(BuildTree(profile, {.inverted = true, .function = "b", .max_depth = 1})),
            (FoldedSums{{"b", 9}, {"b;a", 6}, {"b;main", 3}}));
  EXPECT_EQ(Totals(BuildTree(profile, {.function = "absent"})), (FoldedSums{{"absent", 0}}));
}

TEST(CallTree, LooksPastARecursionForCallersAndCallees) {
  const Profile profile = ProfileOf({{"gc;walk;walk;walk", 2}, {"gc;walk;visit;walk;mark", 3}});
  EXPECT_EQ(Totals(BuildTree(profile, {.function = "walk"})),
            (FoldedSums{{"walk", 5}, {"walk;mark", 3}}));
  EXPECT_EQ(Totals(BuildTree(profile, {.inverted = true, .function = "walk"})),
            (FoldedSums{{"walk", 5}, {"walk;gc", 5}}));
}

TEST(CallTree, FoldsRecursionAndKeepsTheInnermostFunction) {
  StackTable table = StackTable::Of(ProfileOf({{"a;b;a;b;c", 1}, {"a;a;a", 2}, {"a;b;a;c", 4}}));
  table.FoldRecursion();
  EXPECT_EQ(
      Totals(BuildTree(table)),
      (FoldedSums{{"all", 7}, {"all;a", 7}, {"all;a;b", 1}, {"all;a;b;c", 1}, {"all;a;c", 4}}));
  EXPECT_EQ(table.Matching(*Pattern::Compile("b|c")).count, 5);
}

TEST(CallTree, TrimsNoValueAndZoomReachesEveryNode) {
  std::mt19937 random(1);
  FoldedSums sums;
  FoldedSums expected;
  for (int stack = 0; stack < 300; ++stack) {
    const std::int64_t sum = 1 + random() % 50;
    std::string path = "all";
    expected[path] += sum;
    for (int depth = 1 + random() % 6; depth > 0; --depth) {
      expected[path += fmt::format(";f{}", random() % 5)] += sum;
    }
    sums[path.substr(4)] += sum;
  }
  const StackTable table = StackTable::Of(ProfileOf(sums));
  ASSERT_EQ(Totals(BuildTree(table)), expected);
  EXPECT_EQ(BuildTree(table, {.max_nodes = 10}).nodes.size(), 10);

  for (const auto& [path, wanted] : ByPath(BuildTree(table))) {
    const CallTree zoomed = BuildTree(table, {.node = wanted.id, .min_share = 0.2});
    ASSERT_TRUE(ByPath(zoomed).contains(path));
    Int128 accounted = 0;
    for (const auto& [its_path, node] : ByPath(zoomed)) {
      ASSERT_EQ(node.total.sum, expected[its_path]);
      accounted += node.self + node.trimmed;
    }
    ASSERT_EQ(accounted, expected["all"]);
  }
}

TEST(CallTree, PagesThroughChildrenThatAreAllTooSmall) {
  FoldedSums sums;
  for (int at = 0; at < 1000; ++at) sums[fmt::format("f{:03};leaf", at)] = 1;
  const auto page =
      ByPath(BuildTree(ProfileOf(sums), {.skip = 500, .children = 2, .min_share = 0.1}));
  EXPECT_EQ(page.at("all").trimmed, 498);
  EXPECT_EQ(page.at("all;f499").trimmed, 1);
  EXPECT_TRUE(page.contains("all;f500;leaf") && page.contains("all;f501;leaf"));
}

TEST(CallTree, TakesAVeryDeepStack) {
  const std::vector<std::string> frames(100'000, "f");
  EXPECT_EQ(BuildTree(ProfileOf({{JoinText(frames, ";"), 1}})).nodes.size(), frames.size() + 1);
}

TEST(CallTree, ShowsAChangeOnlyWhereItIsBeyondNoise) {
  StackTable table =
      StackTable::Of(ProfileOf({{"a;copy", 500}, {"b;copy", 500}, {"b;noisy", 100}, {"gone", 5}}),
                     ProfileOf({{"a;copy", 2000}, {"b;copy", 1020}, {"b;noisy", 400}}));
  table.base_factor = 2;
  table.changed = {"copy"};
  const auto nodes = ByPath(BuildTree(table));
  EXPECT_EQ(nodes.at("all;a").change, 1000);
  EXPECT_EQ(nodes.at("all;b;copy").change, 0);
  EXPECT_EQ(nodes.at("all;b;noisy").change, 0);
  EXPECT_EQ(nodes.at("all;gone").base_self, 5);
}

// What the page shows over time.
}  // namespace
}  // namespace pilotlight
