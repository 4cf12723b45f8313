#include "reports/deploys/report.h"
#include "reports/findings/testing/fixture.h"

namespace pilotlight {
namespace {

using Costs = std::map<std::string, double>;

class RegressionTest : public FindingsFixture {
 protected:
  // One process of `api`, from its start to its end.
  void Run(Duration from, Duration to, const Costs& costs, std::string_view pid,
           std::string_view version = "", std::string_view exe = "python3") {
    Serve(from, to, costs,
          {{"service_name", "api"}, {"pid", pid}, {"version", version}, {"exe", exe}});
  }
  Costs With(const std::string& path, double cost) const {
    Costs costs = steady_;
    costs[path] = cost;
    return costs;
  }
  std::vector<Deploy> Deploys() { return Must(QueryDeploys(data_.querier(), {})).deploys; }
};

TEST_F(RegressionTest, NamesADeployByItsTimeAndNotByItsBuildId) {
  Serve(0s, 40s, steady_, {{"service_name", "api"}, {"build_id", "ff01"}});
  Serve(40s, 60s, With("render", 2), {{"service_name", "api"}, {"build_id", "aa02"}});
  const Finding finding = Only(Finding::Kind::kRegression);
  EXPECT_EQ(finding.stack, (std::vector<std::string>{"main", "render"}));
  EXPECT_TRUE(finding.summary.starts_with("api: since the deploy at 22:20:40 UTC, render takes"))
      << finding.summary;
  EXPECT_TRUE(finding.size.Contains(1.0 / 3));
}

TEST_F(RegressionTest, FindsOneAmongTwoFunctionsButNotAnImprovement) {
  Serve(0s, 20s, {{"parse", 3}, {"render", 3}}, {{"version", "1"}});
  Serve(20s, 60s, {{"parse", 3}, {"render", 6}}, {{"version", "2"}});
  Serve(0s, 20s, {{"parse", 3}, {"render", 6}}, {{"service_name", "tuned"}, {"version", "1"}});
  Serve(20s, 60s, {{"parse", 3}, {"render", 3}}, {{"service_name", "tuned"}, {"version", "2"}});
  EXPECT_EQ(Only(Finding::Kind::kRegression).function, "render");
}

TEST_F(RegressionTest, NamesTheCallerThatAsksMoreOfASharedHelper) {
  Costs costs{{"route;decode;mix", 2}, {"route;price;mix", 2}, {"route;render;mix", 2}, {"log", 2}};
  Run(0s, 2min, costs, "7");
  costs["route;price;mix"] *= 1.4;
  Run(121s, 4min, costs, "8");
  const Finding finding = Only(Finding::Kind::kRegression);
  EXPECT_EQ(finding.function, "price");
  EXPECT_TRUE(finding.summary.contains("since the restart at")) << finding.summary;
  EXPECT_TRUE(finding.ongoing);
}

TEST_F(RegressionTest, MeasuresAFunctionThatCallsAllOthersAgainstThose) {
  Costs costs{{"filter", 2}, {"filter;load_page", 0.5}, {"filter;send_page", 0.5}};
  Run(0s, 2min, costs, "7");
  costs["filter"] *= 3;
  Run(121s, 4min, costs, "8");
  EXPECT_EQ(Only(Finding::Kind::kRegression).function, "filter");
}

TEST_F(RegressionTest, DoesNotBlameARouterWhenTheLittleBesideItShrinks) {
  Costs costs{{"route;price", 10}, {"route;render", 10}};
  for (const char* chore : {"tick", "greet", "note", "tidy"}) costs[chore] = 0.2;
  Run(0s, 2min, costs, "7");
  for (const char* chore : {"tick", "greet", "note", "tidy"}) costs[chore] = 0.1;
  Run(121s, 4min, costs, "8");
  for (const Finding& finding : Found()) ADD_FAILURE() << finding.summary;
}

TEST_F(RegressionTest, IsQuietOnARestartWithMoreTrafficAFillingCacheAndAJob) {
  Run(0s, 2min, steady_, "7");
  Run(121s, 4min, {{"parse", 2}, {"render", 2}, {"hash", 1}, {"send", 1}}, "8");
  Run(121s, 170s, {{"load_from_disk", 1}}, "8");
  for (const Duration at : {150s, 190s, 230s}) Run(at, at + 2s, {{"backup", 8}}, "8");
  EXPECT_EQ(Deploys().size(), 1);
  for (const Finding& finding : Found()) ADD_FAILURE() << finding.summary;
}

TEST_F(RegressionTest, TakesARollbackForADeploy) {
  Run(0s, 1min, steady_, "7", "1.4");
  Run(61s, 2min, With("render", 2), "8", "1.5");
  Run(121s, 3min, steady_, "9", "1.4");
  const Finding finding = Only(Finding::Kind::kRegression);
  EXPECT_TRUE(finding.summary.contains("version 1.5 (after version 1.4)")) << finding.summary;
  EXPECT_FALSE(finding.ongoing);
  EXPECT_EQ(Deploys().size(), 2);
  const Deploy last = Must(QueryLastDeploy(data_.querier(), {}));
  EXPECT_EQ(last.Name(), "the rollback to version 1.4");
  EXPECT_GE(last.after.range.from, kStart + 2min);
}

TEST_F(RegressionTest, TellsNewWorkersOfAScriptFromNewConnectionsOfADatabase) {
  for (const std::string_view exe : {"python3", "postgres"}) {
    const auto run = [&](Duration from, Duration to, const Costs& costs, std::string_view pid) {
      Serve(from, to, costs, {{"service_name", exe}, {"pid", pid}, {"exe", exe}});
    };
    run(0s, 2min, {{"supervise", 0.1}}, "1");
    for (const std::string_view pid : {"2", "3"}) run(0s, 1min, steady_, pid);
    for (const std::string_view pid : {"4", "5"}) run(1min, 2min, steady_, pid);
  }
  const std::vector<Deploy> deploys = Deploys();
  ASSERT_EQ(deploys.size(), 1);
  EXPECT_EQ(deploys[0].service.name, "python3");
}

TEST_F(RegressionTest, TakesARollingRestartForOneDeployAndJobsForNone) {
  for (int host = 0; host < 3; ++host) {
    const std::string name = fmt::format("web{}", host);
    const Duration restart = 60s + host * 20s;
    Serve(0s, restart, steady_, {{"service_name", "api"}, {"host", name}, {"pid", "7"}});
    Serve(restart, 3min, steady_, {{"service_name", "api"}, {"host", name}, {"pid", "8"}});
  }
  for (int job = 0; job < 9; ++job) {
    Serve(job * 20s, job * 20s + 19s, steady_,
          {{"service_name", "cc"}, {"pid", std::to_string(job + 10)}});
  }
  const std::vector<Deploy> deploys = Deploys();
  ASSERT_EQ(deploys.size(), 1);
  EXPECT_LE(deploys[0].before.range.to, kStart + 61s);
  EXPECT_GE(deploys[0].after.range.from, kStart + 99s);
}

TEST_F(RegressionTest, FindsAFunctionThatWaitsLongerAndNoTimer) {
  const auto run = [&](Duration from, Duration to, std::string_view pid, Duration query,
                       double traffic) {
    Run(from, to, {{"parse", traffic}, {"render", traffic}, {"send", traffic}}, pid);
    for (Duration at = from; at < to; at += 1s) {
      const auto wait = [&](std::string_view stack, double nanos) {
        data_.Add("offcpu", stack, Value::Exact(static_cast<Int128>(nanos)), at,
                  {{"service_name", "api"}, {"pid", pid}, {"wait", "sleep"}}, 1s);
      };
      wait("main;query_db", traffic * static_cast<double>(query.count()));
      wait("main;call_cache", traffic * 100e6);
      wait("timer", 1e9);
    }
  };
  run(0s, 1min, "7", 100ms, 1);
  run(61s, 2min, "8", 500ms, 0.4);
  const Finding finding = Only(Finding::Kind::kRegression);
  EXPECT_EQ(finding.function, "query_db");
  EXPECT_EQ(finding.type, "offcpu");
}

}  // namespace
}  // namespace pilotlight
