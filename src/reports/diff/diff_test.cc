#include "analysis/diff/pairing.h"
#include "analysis/testing/simulation.h"
#include "profile/measures.h"
#include "query/testing/scenario.h"
#include "reports/diff/report.h"
#include "reports/json.h"

namespace pilotlight {
namespace {

using Counts = std::map<std::string, int>;
using Verdicts = std::map<std::string, Verdict>;
using simulation::Random;

DiffRun RunOf(const Counts& counts, Duration length = 10s) {
  Scenario data(length);
  for (const auto& [name, count] : counts) data.Cpu("main;" + name, count);
  return Must(QueryDiffRun(data.querier(), {}));
}

Diff DiffOf(const DiffRun& base, const DiffRun& next, Scale scale = Scale::kTypical) {
  return ComputeDiff({&base, 1}, {&next, 1}, {.scale = scale});
}

Verdicts VerdictsOf(const Diff& diff) {
  Verdicts verdicts;
  for (const Diff::Row& row : diff.rows) {
    if (row.verdict != Verdict::kUnclear) verdicts[row.name] = row.verdict;
  }
  return verdicts;
}

const Counts kBase{{"a", 4000}, {"b", 2000}, {"c", 1500}, {"d", 1500}, {"e", 1000}};

Counts Changed(double traffic, const Counts& changes = {}) {
  Counts counts = changes;
  for (const auto& [name, count] : kBase)
    counts.try_emplace(name, static_cast<int>(count * traffic));
  return counts;
}

TEST(Diff, RarelyFlagsTheSameBuild) {
  EXPECT_LE(simulation::Compare({}, 200).false_alarm, 0.05);
  EXPECT_LE(simulation::Compare({.traffic = 1.3}, 200).false_alarm, 0.05);
  EXPECT_LE(simulation::Compare({.functions = 30, .runs = 3, .drift = 0.05}, 200).false_alarm,
            0.05);
}

TEST(Diff, FindsAFunctionThatIsATenthSlower) {
  EXPECT_GE(simulation::Compare({.slowdown = 1.1}, 200).found, 0.95);
  const auto dominant = simulation::Compare({.first_share = 0.8, .slowdown = 1.1}, 200);
  EXPECT_GE(dominant.found, 0.95);
  EXPECT_LE(dominant.false_alarm, 0.05);
}

TEST(Diff, CancelsTrafficButReportsItOverall) {
  const Diff diff = DiffOf(RunOf(kBase), RunOf(Changed(1.5, {{"a", 12000}})));
  EXPECT_EQ(VerdictsOf(diff), (Verdicts{{"a", Verdict::kMore}}));
  EXPECT_NEAR(Named(diff.rows, "a").change.value, 1, 1e-9);
  EXPECT_NEAR(Named(diff.rows, "a").impact, 0.4, 1e-9);
  EXPECT_NEAR(diff.overall.value, 1.1, 1e-9);
  EXPECT_EQ(RowsGrownBy(diff, 0.39).size(), 1);
  EXPECT_TRUE(RowsGrownBy(diff, 0.41).empty());
}

DiffRun CommandOf(const Counts& counts) {
  DiffRun run = RunOf(counts, 1s);
  run.complete = run.timed = true;
  return run;
}

TEST(Diff, DoesNotBlameFunctionsForABusyNeighbour) {
  const DiffRun alone = CommandOf(kBase);
  const DiffRun crowded = CommandOf(Changed(1.8, {{"b", 2000}, {"c", 5400}}));
  EXPECT_EQ(VerdictsOf(DiffOf(alone, crowded)), Verdicts{});
  const Diff back = DiffOf(crowded, alone);
  EXPECT_EQ(VerdictsOf(back), Verdicts{});
  EXPECT_LT(Named(back.rows, "b").change.low, 0);

  const DiffRun slower = CommandOf(Changed(1, {{"b", 4000}}));
  EXPECT_EQ(VerdictsOf(DiffOf(crowded, slower)), (Verdicts{{"b", Verdict::kMore}}));
}

TEST(Diff, FindsASlowerFunctionInACommandWithMoreWork) {
  const Diff diff = DiffOf(CommandOf(kBase), CommandOf(Changed(2, {{"b", 6000}})));
  EXPECT_EQ(VerdictsOf(diff), (Verdicts{{"b", Verdict::kMore}}));
}

TEST(Diff, FindsASteadyFunctionsGrowthAmongNoisyOnesWithoutAScale) {
  const auto runs = [](int steady, std::array<double, 3> slownesses) {
    std::vector<DiffRun> side;
    side.reserve(slownesses.size());
    for (const double slowness : slownesses) {
      side.push_back(CommandOf(Changed(slowness, {{"b", steady}, {"e", 1000}})));
    }
    return side;
  };
  const auto base = runs(2000, {1, 1.1, 1.6});
  const auto against = [&](int steady, Scale scale) {
    return ComputeDiff(base, runs(steady, {1.1, 1.5, 1.7}), {.scale = scale});
  };
  EXPECT_EQ(VerdictsOf(against(3200, Scale::kNone)), (Verdicts{{"b", Verdict::kMore}}));
  EXPECT_EQ(VerdictsOf(against(2000, Scale::kNone)), Verdicts{});
  EXPECT_TRUE(against(2000, Scale::kNone).hidden.value_or(Diff::Hidden{}).needs_more_runs);
}

TEST(Diff, SeesALittleLessForALittleMoreScatter) {
  const auto detectable = [](int swing) {
    const std::array runs{CommandOf(Changed(1, {{"b", 2000 - swing}})), CommandOf(kBase),
                          CommandOf(Changed(1, {{"b", 2000 + swing}}))};
    return Named(ComputeDiff(runs, runs).rows, "b").detectable;
  };
  for (int swing = 0; swing < 400; swing += 4) {
    EXPECT_LT(detectable(swing + 4), 1.1 * detectable(swing)) << swing;
  }
  EXPECT_GT(detectable(400), 3 * detectable(0));
}

TEST(Diff, HoldsEqualWhatTheScaleSays) {
  const DiffRun base = RunOf(kBase);
  const DiffRun twice_as_long = RunOf(Changed(2), 20s);
  EXPECT_EQ(VerdictsOf(DiffOf(base, twice_as_long, Scale::kNone)).size(), 5);
  EXPECT_TRUE(VerdictsOf(DiffOf(base, twice_as_long, Scale::kSecond)).empty());
  const Diff shares = DiffOf(base, RunOf(Changed(1, {{"a", 14000}})), Scale::kShare);
  EXPECT_NEAR(Named(shares.rows, "a").change.value, 0.75, 1e-9);
  EXPECT_TRUE(Named(shares.rows, "a").change.Contains(0.75));
  EXPECT_EQ(Named(shares.rows, "b").verdict, Verdict::kLess);
}

TEST(Diff, JudgesWhatIsTypicalBeforeTheFocus) {
  const auto focused = [](const Counts& counts) {
    Scenario data;
    for (const auto& [name, count] : counts) data.Cpu(name, count);
    return Must(
        QueryDiffRun(data.querier(), {.filter = {.focus = {Must(Pattern::Compile("a|b"))}}}));
  };
  const Diff diff = DiffOf(focused(kBase), focused(Changed(1.5, {{"b", 6000}})));
  EXPECT_EQ(diff.rows.size(), 2);
  EXPECT_EQ(VerdictsOf(diff), (Verdicts{{"b", Verdict::kMore}}));
}

TEST(Diff, FallsBackWhenOneFunctionIsAllThereIs) {
  const Counts fringe{{"i1", 15}, {"i2", 15}, {"i3", 15}, {"i4", 15}, {"work", 5000}};
  const Counts longer{{"i1", 20}, {"i2", 20}, {"i3", 20}, {"i4", 20}, {"work", 6500}};
  const Diff diff = DiffOf(RunOf(fringe), RunOf(longer));
  EXPECT_EQ(diff.scale, Scale::kNone);
  EXPECT_TRUE(diff.notes.at(0).contains("too few functions"));
  EXPECT_EQ(VerdictsOf(diff), (Verdicts{{"work", Verdict::kMore}}));
}

TEST(Diff, HandlesNewAndVanishedFunctions) {
  const Diff diff =
      DiffOf(RunOf(kBase), RunOf(Changed(1, {{"e", 0}, {"added", 300}, {"rare", 2}})));
  EXPECT_EQ(VerdictsOf(diff), (Verdicts{{"added", Verdict::kMore}, {"e", Verdict::kLess}}));
  EXPECT_EQ(Named(diff.rows, "e").change.value, -1);
  DiffReport report;
  report.result() = diff;
  EXPECT_TRUE(ToJson(report).contains(R"("change":null,"verdict":"more")"));
}

TEST(Diff, KnowsAFunctionAtAnotherAddressOrUnderAnotherSuffix) {
  const auto build = [](std::uint64_t shift, std::string_view id, std::string_view clone) {
    Scenario data;
    data.Cpu(data.StackOf({data.Native("/app", clone, 0x100 + shift, id)}), 900);
    data.Cpu(data.StackOf({data.Native("/app", "", 0x200 + shift, id)}), 900);
    return Must(QueryDiffRun(data.querier(), {}));
  };
  const Diff diff = DiffOf(build(0, "aa", "f.isra.0"), build(0x40, "bb", "f.constprop.3"));
  EXPECT_EQ(diff.rows.size(), 2);
  EXPECT_TRUE(VerdictsOf(diff).empty());
  EXPECT_EQ(StableName("app::run::h0123456789abcdef"), "app::run");
  EXPECT_EQ(StableName("A$$Lambda$12/0x0000000800c03000.run"), "A$$Lambda.run");
}

TEST(Diff, SaysWhatIsHiddenAndThatMuchMoreDataShowsIt) {
  const Diff diff = DiffOf(RunOf(Changed(0.1)), RunOf(Changed(0.1)));
  ASSERT_TRUE(diff.hidden);
  EXPECT_EQ(diff.hidden->name, "a");
  EXPECT_NEAR(diff.hidden->change, 0.32, 0.05);
  const DiffRun longer = RunOf(Changed(0.4));
  EXPECT_NEAR(DiffOf(longer, longer).hidden->impact / diff.hidden->impact, 0.5, 0.05);
}

TEST(Diff, JudgesValuesWithoutCountsOnlyByRepeatedRuns) {
  const auto run = [](int a, int b) {
    Scenario data;
    data.Add("cpu", "a", Value::Uncounted(a)).Add("cpu", "b", Value::Uncounted(b));
    return Must(QueryDiffRun(data.querier(), {}));
  };
  EXPECT_TRUE(VerdictsOf(DiffOf(run(1000, 1000), run(2000, 1000))).empty());
  const std::array base{run(1000, 1010), run(1020, 990), run(980, 1000)};
  const std::array next{run(2000, 1000), run(2030, 1020), run(1990, 980)};
  EXPECT_EQ(VerdictsOf(ComputeDiff(base, next)), (Verdicts{{"a", Verdict::kMore}}));
}

TEST(Diff, DoesNotTakeABurstForAChange) {
  const auto window = [](int bursts) {
    Scenario data(40s);
    for (int second = 0; second < 40; ++second) {
      for (const auto& [name, count] : kBase) data.Cpu(name, count / 40, second * 1s);
      if (second % 9 == 4 && second / 9 < bursts) data.Cpu("gc", 200, second * 1s);
    }
    return Must(QueryDiffRun(data.querier(), {}));
  };
  EXPECT_TRUE(VerdictsOf(DiffOf(window(2), window(4))).empty());
}

}  // namespace
}  // namespace pilotlight
