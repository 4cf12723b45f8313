#include "analysis/testing/simulation.h"
#include "analysis/units.h"
#include "profile/measures.h"
#include "reports/json.h"
#include "reports/testing/run.h"
#include "reports/top/report.h"

namespace pilotlight {
namespace {

Top TopOf(Scenario& data, Parameters parameters = {}, std::string by = "function") {
  parameters.AddDefaults({{"by", std::move(by)}, {"n", "0"}});
  return ResultOf<TopReport>(data, parameters);
}

double Width(const Estimate& estimate) { return estimate.high - estimate.low; }
Int128 Ticks(int count) { return count * kTick.count(); }

TEST(Top, SixHundredOfAThousandReads57To63) {
  const Top top = TopOf(Scenario().Cpu("main;a", 600).Cpu("main;b", 400));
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
  const Top top = TopOf(Scenario().Cpu("main;f;g;f;f", 3).Cpu("main;f;g", 1));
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
  EXPECT_NEAR(Width(TopOf(steady).rows[0].self_share), 0.031, 0.001);
  EXPECT_GT(Width(TopOf(bursty).rows[0].self_share), 0.2);
}

TEST(Top, WidensForHostsThatDifferWhereThereAreNoTimes) {
  Scenario data;
  for (int host = 0; host < 8; ++host) {
    const std::string name = std::to_string(host);
    data.Cpu("a", 100 + 100 * host, 0s, {{"host", name}})
        .Cpu("b", 900 - 100 * host, 0s, {{"host", name}});
  }
  EXPECT_GT(Width(TopOf(data).rows[0].self_share), 0.2);
}

TEST(Top, ShowsWhichRanksAreOpen) {
  const Top top = TopOf(Scenario().Cpu("a", 500).Cpu("b", 210).Cpu("c", 200).Cpu("d", 90));
  std::vector<std::pair<int, int>> ranks;
  ranks.reserve(top.rows.size());
  for (const Top::Row& row : top.rows) ranks.emplace_back(row.ranks->best, row.ranks->worst);
  EXPECT_EQ(ranks, (decltype(ranks){{1, 1}, {2, 3}, {2, 3}, {4, 4}}));
}

TEST(Top, InventsNoIntervalWithoutCounts) {
  Top top =
      TopOf(Scenario().Add("cpu", "a", Value::Uncounted(3)).Add("cpu", "b", Value::Uncounted(1)));
  const std::string json = ToJson([&top](FieldVisitor& fields) { DescribeTop(fields, top); });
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
    return Must(QueryTop(data.querier(), {}, {.memory_price = 0.01}));
  };
  const Top many = heap(100);
  EXPECT_EQ(many.total, 1 << 30);
  EXPECT_NEAR(Width(many.rows[0].self_share), Width(heap(1).rows[0].self_share), 1e-9);
  EXPECT_DOUBLE_EQ(*many.monthly_cost, 7.3);
}

TEST(Top, PricesLibraries) {
  Scenario data(10s);
  const FrameId main = data.Native("/bin/app", "main");
  data.Cpu(data.StackOf({main}), 1600)
      .Cpu(data.StackOf({main, data.Native("/lib/libz.so.1", "deflate")}), 400);
  const Top top =
      Must(QueryTop(data.querier(), {}, {.by = {Grouping::Kind::kLibrary}, .cpu_price = 0.05}));
  EXPECT_DOUBLE_EQ(*top.cores, 2);
  EXPECT_DOUBLE_EQ(Named(top.rows, "libz.so.1").self_share.value * *top.monthly_cost, 14.6);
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
  const Top lines = TopOf(data, {}, "line");
  EXPECT_EQ(lines.rows.size(), 64);
  EXPECT_EQ(Named(lines.rows, "b.c:40").self, Ticks(40));
  EXPECT_EQ(Named(lines.rows, "b.c:40").function, "f5");
  EXPECT_EQ(Named(TopOf(data, {}, "file").rows, "a.c").self, Ticks(32 * 33 / 2));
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
  const Top top = TopOf(data, {}, "caller");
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
  EXPECT_EQ(TopOf(data, {{"where", R"({service_name="api", host="h1"})"}}).quality.lost_samples, 7);
}

TEST(Top, IsTheSameHoweverItsProfileIsCutIntoParts) {
  simulation::Random random(1);
  const Profile profile = simulation::MakeProfile(simulation::Samples::kBursty, random);
  const std::span<const Profile::Row> rows = profile.rows;
  Tallier tallier({});
  tallier.Add(profile, rows.subspan(31));
  tallier.Add(profile, rows.first(31));
  const Top folded = RankTally(std::move(tallier).Finish(), {}, {}, {});
  const Top whole = ComputeTop(profile);
  EXPECT_EQ(folded.rows[0].self, whole.rows[0].self);
  EXPECT_DOUBLE_EQ(folded.rows[0].self_share.low, whole.rows[0].self_share.low);
}

TEST(Top, PicksRowsByNameAndKeepsTheirRanks) {
  const Top top = TopOf(Scenario().Cpu("a", 900).Cpu("b", 100), {{"match", "^b"}});
  ASSERT_EQ(top.row_count, 1);
  EXPECT_DOUBLE_EQ(top.rows[0].self_share.value, 0.1);
  EXPECT_EQ(top.rows[0].ranks->best, 2);
}

TEST(Selection, FiltersByFunctionAndTime) {
  Scenario data;
  data.Cpu("main;parse;lex", 1, 1s).Cpu("main;parse;alloc", 2, 2s).Cpu("main;emit", 4, 3s);
  EXPECT_EQ(TopOf(data, {{"focus", "^par"}}).total, Ticks(3));
  EXPECT_EQ(TopOf(data, {{"focus", "parse"}, {"ignore", "lex"}}).total, Ticks(2));
  EXPECT_EQ(TopOf(data, {{"focus", "parse"}, {"focus", "lex|emit"}}).total, Ticks(1));
  EXPECT_EQ(TopOf(data, {{"ignore", "lex"}, {"ignore", "emit"}}).total, Ticks(2));
  EXPECT_EQ(TopOf(data, {{"from", "+2s"}, {"to", "+3s"}}).total, Ticks(2));
  EXPECT_TRUE(FailsWith(ErrorOf<TopReport>(data, {{"focus", "("}}), "focus: "));
  EXPECT_TRUE(FailsWith(ErrorOf<TopReport>(data, {{"from", "1m"}, {"to", "1h"}}), "swap"));
}

TEST(Selection, SaysWhyItIsEmpty) {
  Scenario data;
  data.Cpu("main", 1, 0s, {{"service_name", "api"}});
  const auto says = [&data](const Parameters& text, std::string_view part) {
    const std::string note = TopOf(data, text).notes.at(0);
    EXPECT_TRUE(note.contains(part)) << note;
  };
  says({{"where", R"({service_name="apx"})"}}, "service_name is one of: api");
  says({{"where", R"({service="api"})"}}, "no sample has the label 'service'");
  says({{"from", "+5s"}}, "the data runs from 2023-11-14T22:20:00Z");
  says({{"focus", "absent"}}, "focus");
  says({{"focus", "main"}, {"focus", "absent"}}, "every focus");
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
