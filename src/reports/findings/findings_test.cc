#include "profile/measures.h"
#include "profile/memory_types.h"
#include "reports/findings/testing/fixture.h"

namespace pilotlight {
namespace {

class FindingsTest : public FindingsFixture {
 protected:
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
};

TEST_F(FindingsTest, IsQuietOnSteadyServicesHabitsAndBriefPrograms) {
  Serve(0s, 10min, steady_, {{"service_name", "api"}, {"version", "1"}});
  Serve(0s, 5min, steady_, {{"service_name", "web"}, {"version", "1"}});
  Serve(5min, 10min, {{"parse", 2}, {"render", 2}, {"hash", 1}, {"send", 1}},
        {{"service_name", "web"}, {"version", "2"}});
  for (Duration at = 30s; at < 10min; at += 1min)
    Serve(at, at + 400ms, {{"gc", 30}}, {{"service_name", "api"}, {"version", "1"}});
  Serve(70s, 71s, {{"compile", 10}}, {{"service_name", "cc"}});
  for (const Finding& finding : Found()) ADD_FAILURE() << finding.summary;
}

TEST_F(FindingsTest, PlacesASpikeAndNamesItsStack) {
  Serve(0s, 60s, {{"tick", 0.3}}, {{"service_name", "api"}});
  Serve(31200ms, 31500ms, {{"compact;memcpy", 10}}, {{"service_name", "api"}});
  const Finding finding = Only(Finding::Kind::kSpike);
  EXPECT_EQ(finding.function, "compact");
  EXPECT_EQ(finding.range, (TimeRange{kStart + 31200ms, kStart + 31500ms}));
  EXPECT_TRUE(finding.size.Contains(300e6));
}

TEST_F(FindingsTest, FindsASpikeBesideLargerPeriodicJobs) {
  const Scenario::Labels api{{"service_name", "api"}};
  Serve(0s, 4min, {{"search", 0.5}, {"render", 0.5}}, api);
  for (Duration at = 10s; at < 4min; at += 30s) {
    Serve(at, at + 2s, {{"backup", 20}}, api);
    Serve(at + 9s, at + 11s, {{"reindex", 20}}, api);
  }
  for (const Duration at : {70s, 130s, 190s}) Serve(at, at + 300ms, {{"render", 10}}, api);
  Serve(45s, 47s, {{"hourly", 20}}, api);
  Serve(165s, 167s, {{"hourly", 20}}, api);
  Serve(122s, 127s, {{"search", 3.5}}, api);
  EXPECT_EQ(Only(Finding::Kind::kSpike).function, "search");
}

TEST_F(FindingsTest, TakesNeitherStartUpNorLoadAfterAPauseForASpike) {
  const Scenario::Labels api{{"service_name", "api"}, {"pid", "7"}};
  Serve(0s, 3min, steady_, {{"service_name", "other"}});
  Serve(20s, 23s, {{"load_config", 10}}, api);
  Serve(23s, 3min, {{"tick", 0.02}}, api);
  Serve(150s, 153s, {{"fill_cache", 8}}, api);
  Serve(150s, 3min, steady_, api);
  for (const Finding& finding : Found()) ADD_FAILURE() << finding.summary;
}

TEST_F(FindingsTest, FindsABackendThatTurnedSlowAndStaysSo) {
  Serve(0s, 150s, steady_, {{"service_name", "api"}});
  for (Duration at = 0s; at < 150s; at += 100ms) {
    const Duration length = at < 50s ? 5ms : 90ms;
    data_.Add("offcpu", "main;fetch;recv", Value::Exact(length.count()), at,
              {{"service_name", "api"},
               {"wait", "network"},
               {"peer", "10.0.0.7:80"},
               {"source", "capture"}},
              length);
  }
  const Finding finding = Only(Finding::Kind::kSpike);
  EXPECT_TRUE(finding.summary.contains("for 10.0.0.7:80")) << finding.summary;
  EXPECT_TRUE(finding.ongoing);
}

TEST_F(FindingsTest, SaysWhereWaitsCouldNotBeSearched) {
  Serve(0s, 60s, steady_, {{"service_name", "api"}, {"source", "push"}});
  const Findings findings = Must(QueryFindings(data_.querier(), {}));
  const auto waits = std::ranges::find_if(
      findings.unsearched, [](const Unsearched& each) { return each.sought.contains("stalls"); });
  ASSERT_NE(waits, findings.unsearched.end());
  EXPECT_EQ(waits->services, std::vector<ServiceId>{{"api"}});
}

TEST_F(FindingsTest, FindsABurstInAServiceThatOtherwiseOnlySleeps) {
  Serve(0s, 60s, steady_, {{"service_name", "other"}});
  data_.Add(memory_types::kRss, "", Value::Exact(1), 0s, {{"service_name", "api"}}, 60s);
  Serve(31200ms, 31500ms, {{"compact", 10}}, {{"service_name", "api"}});
  EXPECT_EQ(Only(Finding::Kind::kSpike).service.name, "api");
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
}

TEST_F(FindingsTest, TakesNoImportedProfileForASpike) {
  data_.Cpu("a", 1000, 0s).Cpu("a", 1000, 30s);
  for (const Finding& finding : Found()) ADD_FAILURE() << finding.summary;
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
