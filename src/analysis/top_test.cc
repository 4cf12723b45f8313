// What reads one selection: stacks, filters, top, history, wall time and check.

#include "analysis/top.h"

#include "analysis/annotate/annotation.h"
#include "analysis/check/check.h"
#include "analysis/history.h"
#include "analysis/stack_reader.h"
#include "analysis/testing/scenario.h"
#include "analysis/testing/simulation.h"
#include "analysis/units.h"
#include "profile/measures.h"
#include "profile/wall_source.h"

namespace pilotlight {
namespace {

using Names = std::vector<std::string>;

Top TopOf(Source& source, const SelectionText& text = {}, std::string_view by = "function") {
  return Must(
      QueryTop(source, Must(ResolveSelection(source, text)), {.by = Must(Grouping::Parse(by))}));
}

double Width(const Estimate& estimate) { return estimate.high - estimate.low; }
Int128 Ticks(int count) { return count * kTick.count(); }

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

TEST(Top, SixHundredOfAThousandReads57To63) {
  const Top top = TopOf(Scenario().Cpu("main;a", 600).Cpu("main;b", 400).source());
  EXPECT_EQ(top.rows.front().name, "a");
  EXPECT_EQ(FormatShareRange(top.rows.front().self_share), "56.9–63.0%");
  EXPECT_EQ(top.quality.samples, 1000);
}

TEST(Top, IntervalsCoverTheTruth) {
  using simulation::Samples;
  for (const Samples kind : {Samples::kEqual, Samples::kWeighted, Samples::kBursty}) {
    EXPECT_NEAR(simulation::Coverage(kind, 1000), 0.95, 0.02) << static_cast<int>(kind);
  }
}

TEST(Top, CountsARecursiveFunctionOncePerStack) {
  const Top top = TopOf(Scenario().Cpu("main;f;g;f;f", 3).Cpu("main;f;g", 1).source());
  EXPECT_EQ(Named(top.rows, "f").self, Ticks(3));
  EXPECT_EQ(Named(top.rows, "f").total, Ticks(4));
}

TEST(Top, WidensForBurstsEvenInASliverOfALongHistory) {
  Scenario steady(24h);
  Scenario bursty(24h);
  for (int second = 0; second < 40; ++second) {
    steady.Cpu("a", 50, 1h + second * 1s).Cpu("b", 50, 1h + second * 1s);
    bursty.Cpu(second / 4 % 2 == 0 ? "a" : "b", 100, 1h + second * 1s);
  }
  EXPECT_NEAR(Width(TopOf(steady.source()).rows[0].self_share), 0.031, 0.001);
  EXPECT_GT(Width(TopOf(bursty.source()).rows[0].self_share), 0.2);
}

TEST(Top, WidensForHostsThatDifferWhereThereAreNoTimes) {
  Scenario data;
  for (int host = 0; host < 8; ++host) {
    const std::string name = std::to_string(host);
    data.Cpu("a", 100 + 100 * host, 0s, {{"host", name}})
        .Cpu("b", 900 - 100 * host, 0s, {{"host", name}});
  }
  EXPECT_GT(Width(TopOf(data.source()).rows[0].self_share), 0.2);
}

TEST(Top, ShowsWhichRanksAreOpen) {
  const Top top = TopOf(Scenario().Cpu("a", 500).Cpu("b", 210).Cpu("c", 200).Cpu("d", 90).source());
  std::vector<std::pair<int, int>> ranks;
  ranks.reserve(top.rows.size());
  for (const Top::Row& row : top.rows) ranks.emplace_back(row.best_rank, row.worst_rank);
  EXPECT_EQ(ranks, (decltype(ranks){{1, 1}, {2, 3}, {2, 3}, {4, 4}}));
}

TEST(Top, InventsNoIntervalWithoutCounts) {
  const Top top = TopOf(Scenario()
                            .Add("cpu", "a", Value::Uncounted(3))
                            .Add("cpu", "b", Value::Uncounted(1))
                            .source());
  const std::string json = ToJson(top);
  EXPECT_TRUE(json.contains(R"("samples":null)")) << json;
  EXPECT_TRUE(json.contains(R"("self_share":{"value":0.75,"low":null,"high":null})")) << json;
  EXPECT_EQ(top.notes.size(), 1);
}

TEST(Top, RepeatedSnapshotsOfAGaugeAddNoCertainty) {
  const auto heap = [](int snapshots) {
    Scenario data(snapshots * 1s);
    for (int at = 0; at < snapshots; ++at) {
      data.Add("heap", "a", Value::Ticks(3 << 28, 30), at * 1s, {}, 1s);
      data.Add("heap", "b", Value::Ticks(1 << 28, 10), at * 1s, {}, 1s);
    }
    return Must(QueryTop(data.source(), {}, {.memory_price = 0.01}));
  };
  const Top many = heap(100);
  EXPECT_EQ(many.total, 1 << 30);
  EXPECT_NEAR(Width(many.rows[0].self_share), Width(heap(1).rows[0].self_share), 1e-9);
  EXPECT_DOUBLE_EQ(*many.usage->monthly_cost, 7.3);
}

TEST(Top, PricesLibraries) {
  Scenario data(10s);
  const FrameId main = data.Native("/bin/app", "main");
  data.Cpu(data.StackOf({main}), 1600)
      .Cpu(data.StackOf({main, data.Native("/lib/libz.so.1", "deflate")}), 400);
  const Top top =
      Must(QueryTop(data.source(), {}, {.by = {Grouping::Kind::kLibrary}, .cpu_price = 0.05}));
  EXPECT_DOUBLE_EQ(top.usage->amount, 2);
  EXPECT_DOUBLE_EQ(Named(top.rows, "libz.so.1").self_share.value * *top.usage->monthly_cost, 14.6);
  EXPECT_EQ(Named(top.rows, "app").total, Ticks(2000));
}

TEST(Top, KeepsEveryLineAndFileApart) {
  Scenario data;
  Dictionary& names = data.dictionary();
  for (std::uint32_t at = 1; at <= 64; ++at) {
    const Line line{names.AddString(fmt::format("f{}", at / 8)),
                    names.AddString(at <= 32 ? "a.c" : "b.c"), at};
    data.Cpu(data.StackOf({names.AddFrame({.lines = {&line, 1}})}), at);
  }
  const Top lines = TopOf(data.source(), {}, "line");
  EXPECT_EQ(lines.rows.size(), 64);
  EXPECT_EQ(Named(lines.rows, "b.c:40").self, Ticks(40));
  EXPECT_EQ(Named(lines.rows, "b.c:40").function, "f5");
  EXPECT_EQ(Named(TopOf(data.source(), {}, "file").rows, "a.c").self, Ticks(32 * 33 / 2));
}

TEST(Top, GivesRoutinesAndTheKernelToTheirCallers) {
  Scenario data;
  const FrameId kernel = data.dictionary().AddNamedFrame("do_syscall", FrameKind::kKernel);
  const FrameId save = data.Native("/bin/app", "save");
  const FrameId qsort = data.Native("/lib/libc.so.6", "qsort");
  data.Cpu("main;parse;operator new(unsigned long);arena_refill", 1)
      .Cpu("main;parse;__memmove_avx_unaligned_erms", 2);
  data.Cpu("main;parse;std::mutex::lock();pthread_mutex_lock@@GLIBC_2.2.5", 4)
      .Cpu("main;memcpy_wrapper", 8);
  data.Cpu(data.StackOf({save, data.Native("/lib/libc.so.6", ""), kernel}), 16)
      .Cpu(data.StackOf({kernel}), 32);
  data.Cpu(data.StackOf({save, qsort, data.Native("/bin/app", "compare")}), 64);
  const Top top = TopOf(data.source(), {}, "caller");
  EXPECT_EQ(Named(top.rows, "parse").self, Ticks(7));
  EXPECT_EQ(Named(top.rows, "memcpy_wrapper").self, Ticks(8));
  EXPECT_EQ(Named(top.rows, "save").self, Ticks(16));
  EXPECT_EQ(Named(top.rows, "do_syscall").self, Ticks(32));
  EXPECT_EQ(Named(top.rows, "compare").self, Ticks(64));
}

TEST(Top, CountsLostSamplesOfTheWholeCapture) {
  Scenario data;
  data.Cpu("a", 5, 0s, {{"host", "h1"}, {"service_name", "api"}});
  data.Add(measures::kLostSamples, "", Value::Exact(7), 0s, {{"host", "h1"}, {"type", "cpu"}});
  data.Add(measures::kLostSamples, "", Value::Exact(1), 0s, {{"host", "h1"}, {"type", "alloc"}});
  data.Add(measures::kLostSamples, "", Value::Exact(2), 0s, {{"host", "h2"}, {"type", "cpu"}});
  EXPECT_EQ(
      TopOf(data.source(), {.where = R"({service_name="api", host="h1"})"}).quality.lost_samples,
      7);
}

TEST(Selection, FiltersByFunctionAndTime) {
  Scenario data;
  data.Cpu("main;parse;lex", 1, 1s).Cpu("main;parse;alloc", 2, 2s).Cpu("main;emit", 4, 3s);
  EXPECT_EQ(TopOf(data.source(), {.focus = "^par"}).total, Ticks(3));
  EXPECT_EQ(TopOf(data.source(), {.focus = "parse", .ignore = "lex"}).total, Ticks(2));
  EXPECT_EQ(TopOf(data.source(), {.from = "+2s", .to = "+3s"}).total, Ticks(2));
  EXPECT_TRUE(FailsWith(ResolveSelection(data.source(), {.focus = "("}, "--"), "--focus: "));
  EXPECT_TRUE(FailsWith(ResolveSelection(data.source(), {.from = "1m", .to = "1h"}), "swap"));
}

TEST(Selection, SaysWhyItIsEmpty) {
  Scenario data;
  data.Cpu("main", 1, 0s, {{"service_name", "api"}});
  const auto says = [&data](const SelectionText& text, std::string_view part) {
    const std::string note = TopOf(data.source(), text).notes.at(0);
    EXPECT_TRUE(note.contains(part)) << note;
  };
  says({.where = R"({service_name="apx"})"}, "service_name is one of: api");
  says({.where = R"({service="api"})"}, "no sample has the label 'service'");
  says({.from = "+5s"}, "the data runs from 2023-11-14T22:20:00Z");
  says({.focus = "absent"}, "focus");
}

TEST(History, HasEveryStepAndMergesTheSmallestSeries) {
  Scenario data(3500ms);
  data.Cpu("f", 9, 0s, {{"host", "a"}})
      .Cpu("f", 2, 2s, {{"host", "b"}})
      .Cpu("f", 1, 2s)
      .Cpu("g", 50, 1s);
  const Selection selection = Must(ResolveSelection(data.source(), {.focus = "f"}));
  const History history =
      Must(QueryHistory(data.source(), selection, {.step = 1s, .label = "host", .limit = 1}));
  ASSERT_EQ(history.series.size(), 2);
  EXPECT_EQ(Named(history.series, "a").values.size(), 4);
  EXPECT_EQ(Named(history.series, "[other]").values[2].count, 3);
  EXPECT_EQ(history.StepRange(3).length(), 500ms);
  EXPECT_TRUE(FailsWith(QueryHistory(data.source(), {}, {.step = 1us}), "too many points"));
}

TEST(WallTime, IsTheThreeStatesTogether) {
  Scenario data;
  data.Cpu("main;f", 1).Add("runqueue", "main;f", Value::Exact(Ticks(2)));
  data.Add("offcpu", "main;g", Value::Exact(Ticks(4)), 1s, {{"wait", "disk"}});
  const auto source = WithWallTime(WithWallTime(data.shared_source()));
  EXPECT_EQ(Named(TopOf(*source, {.type = "wall"}).rows, "f").self, Ticks(3));
  EXPECT_EQ(Named(TopOf(*source, {.type = "wall"}, "label:state").rows, "runnable").self, Ticks(2));
  EXPECT_EQ(TopOf(*source, {.type = "wall", .where = R"({state!="running"})"}).total, Ticks(6));
  EXPECT_EQ(Must(source->Samples({.type = "wall"}, 3)).samples.size(), 3);
  EXPECT_TRUE(FailsWith(source->Samples({.type = "wall"}, 2), "more than 2"));
  const Catalog catalog = Must(source->Describe({.type = "wall"}, /*with_labels=*/true));
  EXPECT_EQ(catalog.types.size(), 4);
  EXPECT_TRUE(catalog.labels.at("state").contains("blocked"));
  EXPECT_TRUE(
      FailsWith(WithWallTime(Scenario().Cpu("f", 1).shared_source())->Merge({.type = "wall"}, {}),
                "not collected"));
}

TEST(WallTime, IncludesWhatSdksPushUnderThatName) {
  Scenario data;
  data.Add("offcpu", "f", Value::Exact(1), 0s, {{"source", "capture"}});
  data.Add("wall", "g", Value::Exact(2), 0s, {{"source", "push"}});
  EXPECT_EQ(TopOf(*WithWallTime(WithWallTime(data.shared_source())), {.type = "wall"}).total, 3);
}

class CheckTest : public testing::Test {
 protected:
  void Captured(StackId stack, int count) { data_.Cpu(stack, count, 0s, {{"source", "capture"}}); }
  void Measure(std::string_view name, Duration total) {
    data_.Add(name, "", Value::Exact(total.count()));
  }
  StackId Under(FrameId leaf) {
    return data_.StackOf({data_.Native("/bin/app", "_start"), data_.Native("/lib/libc.so.6", ""),
                          data_.Native("/bin/app", "main"), leaf});
  }
  StackId Good() { return Under(data_.Native("/bin/app", "work")); }

  // The only warning must be of this kind, and mention `part`.
  void ExpectWarning(std::string_view kind, std::string_view part) {
    const Check check = Must(QueryCheck(data_.source(), {}));
    ASSERT_EQ(check.warnings.size(), 1) << ToJson(check);
    EXPECT_EQ(check.warnings[0].kind, kind);
    EXPECT_TRUE(check.warnings[0].message.contains(part)) << check.warnings[0].message;
  }

  Scenario data_{10s};
};

TEST_F(CheckTest, IsQuietOnAGoodProfile) {
  Captured(Good(), 990);
  Measure(measures::kElapsed, 10s);
  Measure(measures::kKernelCpu, 10s);
  Measure(measures::kOverhead, 100ms);
  Measure(measures::kMachineTime, 20s);
  const Check check = Must(QueryCheck(data_.source(), {}));
  EXPECT_TRUE(check.warnings.empty()) << ToJson(check);
  EXPECT_DOUBLE_EQ(check.overhead_share, 0.005);
  EXPECT_DOUBLE_EQ(check.quality.named_share, 0.75);
}

TEST_F(CheckTest, FewSamples) {
  Captured(Good(), 50);
  ExpectWarning("few_samples", "50 samples");
}

TEST_F(CheckTest, MostlyAsleep) {
  Captured(Good(), 300);
  Measure(measures::kElapsed, 10s);
  ExpectWarning("off_cpu", "70.0%");
}

TEST_F(CheckTest, JudgesAVersionByTheTimeThatItLived) {
  const Scenario::Labels old{{"source", "capture"}, {"service_name", "app"}, {"version", "1"}};
  data_.Cpu(Good(), 90, 0s, old).Cpu(Good(), 90, 1s, old);
  data_.Add("offcpu", Good(), Value::Exact(1), 2s, old);
  const Selection selection = Must(ResolveSelection(data_.source(), {.where = R"({version="1"})"}));
  EXPECT_NEAR(Must(QueryCheck(data_.source(), selection)).running_share, 0.6, 1e-9);
}

TEST_F(CheckTest, ManySamplesThatAFewOutweigh) {
  Captured(Good(), 5000);
  data_.Add("cpu", Good(), Value::Sampled(10'000'000'000), 0s, {{"source", "capture"}});
  ExpectWarning("few_samples", "5,001 samples of unequal weight count as only 36");
}

TEST_F(CheckTest, StrippedBinaryThatOnlyCallsTheCLibrary) {
  Captured(Good(), 700);
  Captured(data_.StackOf({data_.Native("/bin/bare", "", 0x10, "f00d"),
                          data_.Native("/lib/libc.so.6", "memset")}),
           300);
  ExpectWarning("missing_symbols", "/bin/bare (build id f00d)");
}

TEST_F(CheckTest, CutStacks) {
  Captured(Good(), 900);
  Captured(data_.StackOf({data_.Native("/lib/libasm.so", "fast")}, Cut::kNoUnwindInfo), 100);
  ExpectWarning("cut_stacks", "libasm.so (no unwind info)");
}

TEST_F(CheckTest, ShallowStacksOfAnotherTool) {
  data_.Cpu(data_.StackOf({data_.Native("/bin/app", "work")}), 900).Cpu(Good(), 100);
  ExpectWarning("shallow_stacks", "90.0%");
}

TEST_F(CheckTest, LostSamples) {
  Captured(Good(), 900);
  data_.Add(measures::kLostSamples, "", Value::Exact(100), 0s, {{"type", "cpu"}});
  ExpectWarning("lost_samples", "10.0%");
}

TEST_F(CheckTest, Thinning) {
  Captured(Good(), 900);
  Measure(measures::kThinnedTime, 4s);
  ExpectWarning("thinned", "4s");
}

TEST_F(CheckTest, Overhead) {
  Captured(Good(), 900);
  Measure(measures::kOverhead, 2s);
  Measure(measures::kMachineTime, 20s);
  ExpectWarning("overhead", "10.0%");
}

TEST_F(CheckTest, DisagreementWithTheKernel) {
  Captured(Good(), 600);
  Measure(measures::kKernelCpu, 10s);
  ExpectWarning("cpu_mismatch", "kernel counted 10s");
}

TEST_F(CheckTest, CommonRoutineAtTheTop) {
  data_.Cpu("main;load;memcpy", 600).Cpu("main;work", 400);
  ExpectWarning("common_routine", "for load");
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

  const Annotation walk = Must(QueryAnnotation(data.source(), {}, "walk"));
  EXPECT_EQ(walk.function, "ns::walk(int)");
  EXPECT_EQ(walk.cost.total.count, 10);
  ASSERT_EQ(walk.lines.size(), 2);
  EXPECT_EQ(walk.lines[0].cost.self.count, 6);
  EXPECT_EQ(walk.lines[0].inlined.at(0).function, "hash");
  EXPECT_EQ(walk.lines[1].cost.self.count, 0);
  EXPECT_EQ(walk.lines[1].cost.total.count, 4);
  const Annotation hash = Must(QueryAnnotation(data.source(), {}, "hash"));
  EXPECT_EQ(hash.lines.at(0).line, 3);
  EXPECT_EQ(hash.code.at(0).symbol, "ns::walk(int)");
}

TEST(Units, NeverRoundToAllOrNothing) {
  EXPECT_EQ(FormatShare(0.99999), "99.9%");
  EXPECT_EQ(FormatShare(1e-9), "<0.01%");
  EXPECT_EQ(FormatAmount(1500, "milliseconds"), "1.5s");
  EXPECT_EQ(FormatAmount(1e20, "nanoseconds"), "1,157,407d");
  EXPECT_EQ(FormatChange(11), "12×");
}

}  // namespace
}  // namespace pilotlight
