#include "profile/stack_reader.h"
#include "reports/annotate/report.h"
#include "reports/growth/report.h"
#include "reports/heatmap/report.h"
#include "reports/history/report.h"
#include "reports/json.h"
#include "reports/registry.h"
#include "reports/testing/run.h"
#include "reports/threads/report.h"

namespace pilotlight {
namespace {

using Names = std::vector<std::string>;

TEST(StackReader, ExpandsInlinedCallsAndNamesWhatHasNoName) {
  Scenario data;
  Dictionary& names = data.dictionary();
  const std::array lines{Line{.function = names.AddString("outer")},
                         Line{.function = names.AddString("inner"), .inlined = true}};
  const StackId stack = data.StackOf({data.Native("/lib/libfoo.so", "", 0x1a20),
                                      names.AddFrame({.kind = FrameKind::kNative, .lines = lines}),
                                      names.AddNamedFrame("script", FrameKind::kManaged),
                                      names.AddNamedFrame("sys", FrameKind::kKernel)},
                                     Cut::kTooDeep);
  StackReader reader(names);
  Names folded;
  for (const Call& call : reader.Read(stack))
    folded.push_back(std::string(call.name).append(FoldedSuffix(call)));
  EXPECT_EQ(folded, (Names{"[cut: too deep]", "libfoo.so+0x1a20", "outer", "inner_[i]",
                           "script_[j]", "sys_[k]"}));
  EXPECT_EQ(reader.ReadNames(StackId::kEmpty), Names{"[no stack]"});
}

TEST(History, HasEveryStepAndMergesTheSmallestSeries) {
  Scenario data(3500ms);
  data.Cpu("f", 9, 0s, {{"host", "a"}})
      .Cpu("f", 2, 2s, {{"host", "b"}})
      .Cpu("f", 1, 2s)
      .Cpu("g", 50, 1s);
  const History history = ResultOf<HistoryReport>(
      data, {{"focus", "f"}, {"step", "1s"}, {"by", "label:host"}, {"n", "1"}});
  ASSERT_EQ(history.series.size(), 2);
  EXPECT_EQ(Named(history.series, "a").points.size(), 4);
  EXPECT_EQ(Named(history.series, "[other]").points[2].samples, 3);
  EXPECT_EQ(history.series[0].points[3].covered, 500ms);
  EXPECT_TRUE(FailsWith(ErrorOf<HistoryReport>(data, {{"step", "1us"}}), "too many points"));
}

TEST(Annotate, GivesInlinedCodeToTheLineThatCalledIt) {
  Scenario data;
  Dictionary& names = data.dictionary();
  const auto at = [&](std::string_view function, std::uint32_t line, bool inlined = false) {
    return Line{names.AddString(function), names.AddString("a.cc"), line, 0, inlined};
  };
  const auto frame = [&](std::uint64_t address, const std::vector<Line>& lines) {
    return names.AddFrame(
        {FrameKind::kNative, names.AddBinary("ab", "/app"), address, 0x10, lines});
  };
  const FrameId recursing = frame(0x30, {at("ns::walk(int)", 12)});
  data.Cpu(data.StackOf({frame(0x20, {at("ns::walk(int)", 10), at("hash", 3, true)})}), 6);
  data.Cpu(data.StackOf({recursing, recursing, data.Native("/app", "walker")}), 4);

  const Annotation walk = ResultOf<AnnotateReport>(data, {{"function", "walk"}});
  EXPECT_EQ(walk.function, "ns::walk(int)");
  EXPECT_EQ(walk.cost.total.count, 10);
  ASSERT_EQ(walk.lines.size(), 2);
  EXPECT_EQ(walk.lines[0].cost.self.count, 6);
  EXPECT_EQ(walk.lines[0].inlined.at(0).function, "hash");
  EXPECT_EQ(walk.lines[1].cost.self.count, 0);
  EXPECT_EQ(walk.lines[1].cost.total.count, 4);
  const Annotation hash = ResultOf<AnnotateReport>(data, {{"function", "hash"}});
  EXPECT_EQ(hash.lines.at(0).line, 3);
  EXPECT_EQ(hash.code.at(0).symbol, "ns::walk(int)");
}

TEST(HeatMap, PlacesSamplesWithinTheirSecond) {
  Scenario data(2s);
  data.Add("cpu", "a", Value::Sampled(7), 30ms).Add("cpu", "a", Value::Sampled(9), 1999ms);
  const HeatMap map = ResultOf<HeatMapReport>(data);
  std::vector<Int128> expected(100);
  expected[1] = 7;
  expected[99] = 9;
  EXPECT_EQ(map.start, kStart);
  EXPECT_EQ(map.cells, expected);
  EXPECT_TRUE(FailsWith(ErrorOf<HeatMapReport>(data, {{"from", "+0s"}, {"to", "+2h"}}), "an hour"));
}

TEST(Threads, PutsTheBusiestFirst) {
  Scenario data(2s);
  data.Add("cpu", "a", Value::Sampled(5), 0s, {{"tid", "1"}});
  data.Add("cpu", "a", Value::Sampled(8), 1s, {{"tid", "2"}});
  data.Add("offcpu", "a", Value::Sampled(99), 0s, {{"tid", "2"}});
  const ThreadLanes lanes = ResultOf<ThreadsReport>(data, {{"step", "1s"}, {"n", "1"}});
  EXPECT_EQ(lanes.thread_count, 2);
  ASSERT_EQ(lanes.lanes.size(), 1);
  EXPECT_EQ(lanes.lanes[0].states, (std::array<std::vector<double>, 3>{{{0, 8}, {0, 0}, {99, 0}}}));
}

TEST(Growth, RanksByGainAndNotBySize) {
  Scenario data(30s);
  for (int second = 0; second < 30; ++second) {
    data.Add("heap", "main;cache;malloc", Value::Sampled(1'000'000), second * 1s, {}, 1s);
    data.Add("heap", "main;leak;malloc", Value::Sampled(10 * second), second * 1s, {}, 1s);
  }
  const Growth growth = ResultOf<GrowthReport>(data);
  ASSERT_EQ(growth.sites.size(), 1);
  EXPECT_EQ(growth.sites[0].function, "leak");
  EXPECT_EQ(growth.sites[0].values.back(), 290);
}

// A command on a URL prints what it read back from the server's JSON.
TEST(Registry, EveryCommandsResultSurvivesItsJson) {
  Scenario data(40s);
  const StackId stack =
      data.StackOf({data.Native("/bin/app", "main"), data.Native("/bin/app", "work"),
                    data.Native("/bin/app", "", 0x20)});
  for (int second = 0; second < 40; ++second) {
    const Scenario::Labels labels{{"service_name", "api"}, {"version", second < 20 ? "1" : "2"}};
    data.Cpu(stack, second < 20 ? 50 : 90, second * 1s, labels);
    for (const char* name : {"a", "b", "c", "d"}) data.Cpu(name, 40, second * 1s, labels);
  }
  const Parameters parameters{{"function", "work"}, {"base_to", "+20s"}, {"cpu_price", "0.04"}};
  for (const ReportEntry& entry : Registry()) {
    const auto computed = entry.make();
    const std::string_view name = computed->about().name;
    if (entry.example.empty() &&
        !std::set<std::string_view>{"annotate", "diff", "tally", "frames"}.contains(name))
      continue;
    Must(TryReport(*computed, data, parameters));
    const auto received = entry.make();
    Must(FromJson(ToJson(*computed), *received));
    EXPECT_EQ(ToJson(*received), ToJson(*computed)) << name;
    Terminal here(-1, 100, /*colour=*/true);
    Terminal there = here;
    computed->Print(here, "SOURCE");
    received->Print(there, "SOURCE");
    EXPECT_EQ(there.text(), here.text()) << name;
  }
}

TEST(Registry, RefusesAnAnswerOfAnotherShape) {
  HistoryReport report;
  EXPECT_TRUE(FailsWith(FromJson(R"({"series": [{"name": 7}]})", report), "no history report"));
  EXPECT_TRUE(FailsWith(FromJson("<html>", report), "no history report"));
}

// The panels of the page's flame graph view, and those of its comparison.
TEST(Registry, OneViewReadsItsStacksOnce) {
  Scenario data;
  for (int second = 0; second < 10; ++second)
    data.Cpu("main;a", 50, second * 1s).Cpu("main;b", 9, second * 1s);
  ResultCache cache(1 << 20, 1min);
  const auto merges = [&](const std::set<std::string_view>& names, Parameters parameters) {
    parameters.AddDefaults({{"snapshot", "1"}, {"pattern", "a"}, {"focus", "main"}});
    const int before = data.merge_count();
    for (const auto& report : AllReports()) {
      if (names.contains(report->about().name))
        Must(TryReport(*report, data, parameters, {.cache = &cache}));
    }
    return data.merge_count() - before;
  };
  EXPECT_EQ(merges({"tree", "top", "check", "search"}, {}), 1);
  EXPECT_EQ(merges({"tree", "top"}, {{"by", "caller"}, {"inverted", "true"}, {"fold", "true"}}), 0);
  EXPECT_EQ(merges({"diff", "diff_tree"}, {{"from", "+5s"}, {"base_to", "+5s"}}), 2);
}

}  // namespace
}  // namespace pilotlight
