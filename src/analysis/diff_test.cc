// What compares: diff, and the findings.

#include "analysis/diff/diff.h"

#include "analysis/diff/pairing.h"
#include "analysis/findings/findings.h"
#include "analysis/testing/scenario.h"
#include "analysis/testing/simulation.h"
#include "profile/measures.h"

namespace pilotlight {
namespace {

using Counts = std::map<std::string, int>;
using Verdicts = std::map<std::string, Verdict>;
using simulation::Random;

DiffRun RunOf(const Counts& counts, Duration length = 10s) {
  Scenario data(length);
  for (const auto& [name, count] : counts) data.Cpu("main;" + name, count);
  return Must(ReadDiffRun(data.source(), {}));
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
        ReadDiffRun(data.source(), Must(ResolveSelection(data.source(), {.focus = "a|b"}))));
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
  EXPECT_TRUE(ToJson(diff).contains(R"("change":null,"verdict":"more")"));
}

TEST(Diff, KnowsAFunctionAtAnotherAddressOrUnderAnotherSuffix) {
  const auto build = [](std::uint64_t shift, std::string_view id, std::string_view clone) {
    Scenario data;
    data.Cpu(data.StackOf({data.Native("/app", clone, 0x100 + shift, id)}), 900);
    data.Cpu(data.StackOf({data.Native("/app", "", 0x200 + shift, id)}), 900);
    return Must(ReadDiffRun(data.source(), {}));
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
    return Must(ReadDiffRun(data.source(), {}));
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
    return Must(ReadDiffRun(data.source(), {}));
  };
  EXPECT_TRUE(VerdictsOf(DiffOf(window(2), window(4))).empty());
}

class FindingsTest : public testing::Test {
 protected:
  // A service that takes `per_tick` samples of each function in every 100 ms.
  void Serve(Duration from, Duration to, const std::map<std::string, double>& per_tick,
             Scenario::Labels labels) {
    for (Duration at = from; at < to; at += 100ms) {
      for (const auto& [name, mean] : per_tick) {
        data_.Cpu("main;" + name, std::poisson_distribution<int>(mean)(random_), at, labels);
      }
    }
  }

  // Snapshots, each second, of `mebibytes(second)` in blocks that are sampled every 512 KiB.
  template <class Size>
  void Hold(std::string_view stack, Size mebibytes) {
    int sampled = 0;
    double before = 0;
    for (int second = 0; second < 60; ++second) {
      const double now = mebibytes(second);
      if (now < before) sampled = 0, before = 0;
      if (now > before) sampled += std::poisson_distribution<int>(2 * (now - before))(random_);
      before = now;
      data_.Add("heap", stack, Value::Ticks(Int128{sampled} << 19, sampled), second * 1s,
                {{"pid", "7"}}, 1s);
    }
  }

  std::vector<Finding> Found() { return Must(QueryFindings(data_.source(), {})).findings; }
  Finding Only(Finding::Kind kind) {
    const Findings all = Must(QueryFindings(data_.source(), {}));
    if (all.findings.size() != 1 || all.findings[0].kind != kind)
      throw std::runtime_error(ToJson(all));
    return all.findings[0];
  }

  Scenario data_{60s};
  Random random_{1};
  const std::map<std::string, double> steady_{
      {"parse", 1}, {"render", 1}, {"hash", 0.5}, {"send", 0.5}};
};

TEST_F(FindingsTest, IsQuietOnSteadyServicesHabitsAndBriefPrograms) {
  Serve(0s, 10min, steady_, {{"service_name", "api"}, {"version", "1"}});
  Serve(0s, 5min, steady_, {{"service_name", "web"}, {"version", "1"}});
  Serve(5min, 10min, {{"parse", 2}, {"render", 2}, {"hash", 1}, {"send", 1}},
        {{"service_name", "web"}, {"version", "2"}});
  for (Duration at = 30s; at < 10min; at += 1min)
    Serve(at, at + 400ms, {{"gc", 30}}, {{"service_name", "api"}, {"version", "1"}});
  Serve(70s, 71s, {{"compile", 10}}, {{"service_name", "cc"}});
  EXPECT_TRUE(Found().empty());
}

TEST_F(FindingsTest, NamesBothBuildsAndTheFunctionOfARegression) {
  std::map slower = steady_;
  slower["render"] = 2;
  Serve(0s, 40s, steady_, {{"service_name", "api"}, {"build_id", "ff01"}});
  Serve(40s, 60s, slower, {{"service_name", "api"}, {"build_id", "aa02"}});
  const Finding finding = Only(Finding::Kind::kRegression);
  EXPECT_EQ(finding.stack, (std::vector<std::string>{"main", "render"}));
  EXPECT_TRUE(finding.summary.contains("from build ff01 to build aa02")) << finding.summary;
  EXPECT_TRUE(finding.size.Contains(1.0 / 3));
}

TEST_F(FindingsTest, FindsARegressionAmongTwoFunctionsButNotAnImprovement) {
  Serve(0s, 20s, {{"parse", 3}, {"render", 3}}, {{"version", "1"}});
  Serve(20s, 60s, {{"parse", 3}, {"render", 6}}, {{"version", "2"}});
  Serve(0s, 20s, {{"parse", 3}, {"render", 6}}, {{"service_name", "tuned"}, {"version", "1"}});
  Serve(20s, 60s, {{"parse", 3}, {"render", 3}}, {{"service_name", "tuned"}, {"version", "2"}});
  EXPECT_EQ(Only(Finding::Kind::kRegression).function, "render");
}

TEST_F(FindingsTest, PlacesASpikeAndNamesItsStack) {
  Serve(0s, 60s, {{"tick", 0.3}}, {{"service_name", "api"}});
  Serve(31200ms, 31500ms, {{"compact;memcpy", 10}}, {{"service_name", "api"}});
  const Finding finding = Only(Finding::Kind::kSpike);
  EXPECT_EQ(finding.function, "compact");
  EXPECT_EQ(finding.range, (TimeRange{kStart + 31200ms, kStart + 31500ms}));
  EXPECT_TRUE(finding.size.Contains(300e6));
}

TEST_F(FindingsTest, FindsABurstInAServiceThatOtherwiseOnlySleeps) {
  Serve(0s, 60s, steady_, {{"service_name", "other"}});
  data_.Add(measures::kResident, "", Value::Exact(1), 0s, {{"service_name", "api"}}, 60s);
  Serve(31200ms, 31500ms, {{"compact", 10}}, {{"service_name", "api"}});
  EXPECT_EQ(Only(Finding::Kind::kSpike).service, "api");
}

TEST_F(FindingsTest, FindsAStallButNotLongSleeps) {
  const auto wait = [this](std::string_view stack, std::string_view kind, Duration at,
                           Duration length) {
    data_.Add("offcpu", stack, Value::Exact(length.count()), at,
              {{"wait", kind}, {"source", "capture"}}, length);
  };
  wait("main;timer;nanosleep", "sleep", 0s, 30s);
  wait("main;timer;nanosleep", "sleep", 30s, 30s);
  for (Duration at = 0s; at < 60s; at += 500ms) wait("main;append", "disk", at, 2ms);
  for (Duration at = 40s; at < 48s; at += 100ms) wait("main;poll", "network", at, 10ms);
  wait("main;poll", "network", 0s, 1ms);
  wait("main;checkpoint", "disk", 20070ms, 400ms);
  EXPECT_EQ(Only(Finding::Kind::kSpike).function, "checkpoint");
}

TEST_F(FindingsTest, TakesNoScaledUpStretchForAStall) {
  const Scenario::Labels labels{{"wait", "disk"}, {"source", "capture"}};
  for (Duration at = 0s; at < 60s; at += 500ms) {
    data_.Add("offcpu", "main;append", Value::Exact(2'000'000), at, labels, 2ms);
  }
  data_.Add("offcpu", "main;append", Value::Ticks(3'000'000'000, 1000), 21s, labels, 200ms);
  data_.Add(measures::kUnwatchedTime, "", Value::Exact(4'700'000'000), 20s);
  data_.Add("offcpu", "main;checkpoint", Value::Exact(400'000'000), 50s, labels, 400ms);
  EXPECT_EQ(Only(Finding::Kind::kSpike).function, "checkpoint");
  EXPECT_EQ(Must(QueryFindings(data_.source(), {})).notes.size(), 1);
}

TEST_F(FindingsTest, TakesNoImportedProfileForASpike) {
  data_.Cpu("a", 1000, 0s).Cpu("a", 1000, 30s);
  EXPECT_TRUE(Found().empty());
}

TEST_F(FindingsTest, NamesWaiterAndHolderOfAContendedLock) {
  for (Duration at = 0s; at < 60s; at += 1s) {
    data_.Add("lock", "main;get;pthread_mutex_lock", Value::Sampled(5e8), at, {{"lock", "cache"}},
              1s);
    data_.Add("lock_blame", "main;evict;pthread_mutex_unlock", Value::Sampled(5e8), at,
              {{"lock", "cache"}});
    data_.Add("lock", "main;log;pthread_mutex_lock", Value::Sampled(1e6), at, {{"lock", "log"}},
              1s);
  }
  const Finding finding = Only(Finding::Kind::kContention);
  EXPECT_EQ(finding.function, "get");
  EXPECT_EQ(finding.holder, "evict");
  EXPECT_EQ(finding.lock, "cache");
}

TEST_F(FindingsTest, TellsALeakFromCachesAndSawteeth) {
  Hold("main;handle;remember;malloc", [](int second) { return 4.0 * second; });
  Hold("main;cache;malloc", [](int second) { return std::min(64, 32 * second); });
  Hold("main;slow_cache;malloc", [](int second) { return std::min(160, 4 * second); });
  Hold("main;saturating;malloc", [](int second) { return 200 * (1 - std::exp(-second / 15.0)); });
  Hold("main;step;malloc", [](int second) { return second < 40 ? 1 : 100; });
  Hold("main;teeth;malloc", [](int second) { return 8 * (second % 13); });
  Hold("main;two_teeth;malloc", [](int second) { return 8 * (second % 30); });
  const Finding finding = Only(Finding::Kind::kLeak);
  EXPECT_EQ(finding.function, "remember");
  EXPECT_TRUE(finding.size.Contains(4 << 20));
  EXPECT_NEAR(finding.size.value, 4 << 20, 1 << 20);
}

}  // namespace
}  // namespace pilotlight
