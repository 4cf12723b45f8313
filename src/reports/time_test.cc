// What reports make of time: spans, gaps, gauges and lifetimes.

#include <random>

#include "analysis/units.h"
#include "profile/measures.h"
#include "reports/check/report.h"
#include "reports/diff/report.h"
#include "reports/history/report.h"
#include "reports/testing/run.h"
#include "reports/top/report.h"

namespace pilotlight {
namespace {

const Scenario::Labels kPushed{{"source", "push"}};
const Scenario::Labels kCaptured{{"source", "capture"}};

Value Cpu(Duration time) { return Value::Ticks(time.count(), time / kTick); }

// A capture that is running for `length` from `at`, in batches of ten seconds.
void Capture(Scenario& data, Duration at, Duration length) {
  for (const Duration end = at + length; at < end; at += 10s) {
    data.Add(measures::kMachineTime, "", Value::Exact(20'000'000'000), at, kCaptured, 10s);
  }
}

TEST(Time, APushOfAnHourIsTheSameRateInAnyRange) {
  Scenario data(2h);
  data.Add("cpu", "a", Cpu(45min), 0s, kPushed, 1h).Add("cpu", "a", Cpu(45min), 1h, kPushed, 1h);
  for (const auto& [from, to] : {std::pair("+55m", "+65m"), {"+10m", "+11m"}, {"+0s", "+2h"}}) {
    EXPECT_NEAR(*ResultOf<TopReport>(data, {{"from", from}, {"to", to}}).cores, 0.75, 1e-9);
  }
  const History history = ResultOf<HistoryReport>(data, {{"step", "15s"}});
  for (const History::Point& point : history.series.at(0).points)
    EXPECT_EQ(point.sum, 11'250'000'000);
}

TEST(Time, BriefProfilesSayHowLittleWasObserved) {
  Scenario data(2h + 10s);
  for (const Duration at : {0h, 1h, 2h})
    data.Add("cpu", "a", Cpu(8600ms), at, {{"source", "import"}}, 10s);
  const Top top = ResultOf<TopReport>(data);
  EXPECT_NEAR(top.observed_share, 30.0 / 7210, 1e-9);
  EXPECT_NEAR(*top.while_observed, 0.86, 1e-9);
  EXPECT_TRUE(top.notes.at(0).contains("0.86 cores")) << top.notes.at(0);
  EXPECT_EQ(ResultOf<CheckReport>(data).warnings.at(0).kind, "holes");
}

TEST(Time, AStoppedProfilerLeavesAGapAndAnIdleProgramZeros) {
  Scenario data(130s);
  Capture(data, 0s, 30s);
  Capture(data, 100s, 30s);
  for (const Duration at : {0s, 20s, 100s, 110s, 120s})
    data.Add("cpu", "a", Cpu(6s), at, kCaptured);
  const Top top = ResultOf<TopReport>(data);
  EXPECT_NEAR(*top.cores, 0.5, 1e-9);
  EXPECT_NEAR(top.observed_share, 60.0 / 130, 1e-9);
  EXPECT_EQ(std::ranges::count(ResultOf<CheckReport>(data).warnings, "gaps", &Check::Warning::kind),
            1);
  std::string observed;
  const History history = ResultOf<HistoryReport>(data, {{"step", "10s"}});
  for (const History::Point& point : history.series.at(0).points) {
    observed += !point.observed ? ' ' : point.sum == 0 ? '0' : '#';
    EXPECT_EQ(point.covered, point.observed ? 10s : 0s);
  }
  EXPECT_EQ(observed, "#0#       ###");
}

TEST(Time, ABriefJobsMemoryIsOneNumberHoweverItIsAskedFor) {
  Scenario data(25min);
  Capture(data, 0s, 25min);
  data.Add("heap", "a", Value::Exact(1 << 30), 1min,
           {{"source", "capture"}, {"service_name", "job"}}, 15s);
  const Top alone =
      ResultOf<TopReport>(data, {{"type", "heap"}, {"where", R"({service_name="job"})"}});
  const Top grouped = ResultOf<TopReport>(data, {{"type", "heap"}, {"by", "label:service_name"}});
  EXPECT_EQ(alone.total, (1 << 30) / 100);
  EXPECT_EQ(grouped.rows.at(0).self, alone.total);
  EXPECT_DOUBLE_EQ(*alone.while_observed, 1);
}

TEST(Time, VersionsAreComparedPerSecondThatEachRan) {
  for (const std::string_view origin : {"capture", "push"}) {
    Scenario data(42s);
    for (Duration at = 0s; at < 42s; at += 100ms) {
      const Scenario::Labels labels{{"source", origin}, {"version", at < 30s ? "1" : "2"}};
      for (const char* name : {"a", "b", "c"})
        data.Add("cpu", name, Cpu(30ms), at, labels, origin == "push" ? 100ms : 0ms);
    }
    for (const char* scale : {"typical", "second"}) {
      const Diff diff = ResultOf<DiffReport>(
          data,
          {{"where", R"({version="2"})"}, {"base_where", R"({version="1"})"}, {"scale", scale}});
      EXPECT_NEAR(diff.overall.value, 0, 0.01) << origin;
      EXPECT_NEAR(diff.next.seconds, 12, 0.1);
      for (const Diff::Row& row : diff.rows) EXPECT_EQ(row.verdict, Verdict::kUnclear);
    }
  }
}

TEST(Intervals, HoldTheirEstimateAsPrinted) {
  EXPECT_EQ(FormatShare(0.99998) + " " + FormatShareRange({0.99998, 0.9996, 0.99999}),
            "99.9% 99.9–99.9%");
}

// Three hosts that push or are captured, with holes, instants and spans of up to an hour.
void AddRandomFleet(Scenario& data, std::mt19937& random) {
  const auto below = [&random](int limit) { return static_cast<int>(random() % limit); };
  for (const std::string host : {"a", "b", "c"}) {
    const std::string_view origin = below(2) == 0 ? "capture" : "push";
    const Scenario::Labels labels{{"host", host}, {"source", origin}, {"service_name", "api"}};
    for (Duration at = below(600) * 1s; at < 2h;) {
      const Duration span = std::array<Duration, 4>{7s, 10s, 1min, 1h}[below(4)];
      if (origin == "capture")
        data.Add(measures::kMachineTime, "", Value::Exact(1), at,
                 {{"host", host}, {"source", origin}}, span);
      data.Add("cpu", below(2) == 0 ? "main;f" : "main;g", Cpu(below(5000) * 1ms), at, labels,
               origin == "push" ? span : 0s);
      data.Add("heap", "main;f", Value::Exact(below(1 << 30)), at, labels, span);
      at += span + (below(4) == 0 ? below(900) * 1s : 0s);
    }
  }
}

TEST(Time, PartsAddUpInRandomFleets) {
  for (int seed = 1; seed <= 20; ++seed) {
    std::mt19937 random(seed);
    Scenario data(3h);
    AddRandomFleet(data, random);
    const auto total = [&data](const Parameters& parameters) {
      return ResultOf<TopReport>(data, parameters).total;
    };
    const Int128 whole = total({});
    const std::string middle = fmt::format("+{}ms", random() % 7'200'000);
    EXPECT_EQ(total({{"to", middle}}) + total({{"from", middle}}), whole) << seed;
    for (const char* step : {"13s", "1m", "47m"}) {
      const History history = ResultOf<HistoryReport>(data, {{"step", step}});
      Int128 sum = 0;
      for (const History::Point& point : history.series.at(0).points) sum += point.sum;
      EXPECT_EQ(sum, whole) << seed << " " << step;
    }
    for (const char* type : {"cpu", "heap"}) {
      const Top groups = ResultOf<TopReport>(data, {{"type", type}, {"by", "label:host"}});
      // Each row of a gauge is rounded to a byte.
      EXPECT_NEAR(groups.total, total({{"type", type}}), 3) << seed;
      for (const Top::Row& row : groups.rows) {
        EXPECT_EQ(row.self,
                  total({{"type", type}, {"where", fmt::format(R"({{host="{}"}})", row.name)}}))
            << seed;
      }
    }
  }
}

}  // namespace
}  // namespace pilotlight
