#include <gmock/gmock.h>

#include "profile/throttling.h"
#include "reports/deploys/report.h"
#include "reports/findings/log.h"
#include "reports/findings/testing/fixture.h"

namespace pilotlight {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using testing::UnorderedElementsAre;

// Services that are all named `api`.
class NamespacesTest : public FindingsFixture {
 protected:
  void Run(std::string_view name_space, Duration from, Duration to, std::string_view version,
           double render = 1, std::string_view pid = "7") {
    auto costs = steady_;
    costs["render"] = render;
    Serve(from, to, costs,
          {{"service_name", "api"}, {"namespace", name_space}, {"version", version}, {"pid", pid}});
  }
  static std::vector<std::string> Titles(const std::vector<Finding>& findings) {
    std::vector<std::string> titles(findings.size());
    std::ranges::transform(findings, titles.begin(),
                           [](auto& each) { return each.service.Title(); });
    return titles;
  }
};

TEST_F(NamespacesTest, ANewVersionElsewhereIsNoDeploy) {
  Run("prod", 0s, 60s, "1");
  Run("staging", 30s, 60s, "2", 3, "8");
  EXPECT_THAT(Must(QueryDeploys(data_.querier(), {})).deploys, IsEmpty());
  EXPECT_THAT(Titles(Found()), IsEmpty());
}

TEST_F(NamespacesTest, ARegressionHasOnlyItsOwnEvidence) {
  Run("prod", 0s, 60s, "1");
  Run("staging", 0s, 30s, "1");
  Run("staging", 30s, 60s, "2", 3);
  const Finding finding = Only(Finding::Kind::kRegression);
  EXPECT_THAT(finding.summary, StartsWith("staging/api: since version 2"));
  EXPECT_THAT(finding.where.ToString(), HasSubstr(R"(namespace="staging")"));
  EXPECT_THAT(finding.base_where.ToString(), HasSubstr(R"(namespace="staging")"));

  FindingLog log;
  const auto logged = [&](std::string_view where) {
    return Titles(
        Must(log.Answer(data_.querier(), {.selector = Must(Selector::Parse(where))})).findings);
  };
  EXPECT_THAT(logged(R"({service_name="api", namespace="staging"})"), ElementsAre("staging/api"));
  EXPECT_THAT(logged(R"({service_name="api", namespace="prod"})"), IsEmpty());
}

TEST_F(NamespacesTest, ARestartShowsThoughANamesakeRunsOn) {
  Run("prod", 0s, 4min, "1", 1, "6");
  Run("", 0s, 2min, "1");
  Run("", 121s, 4min, "1", 3, "8");
  EXPECT_THAT(Only(Finding::Kind::kRegression).where.ToString(), HasSubstr(R"(namespace="")"));
  EXPECT_THAT(Must(QueryLastDeploy(data_.querier(), {})).before.where.ToString(),
              HasSubstr(R"(namespace="")"));
}

TEST_F(NamespacesTest, AreNotMentionedForAServiceWithoutANamesake) {
  Serve(0s, 4min, steady_, {{"service_name", "web"}, {"namespace", "prod"}});
  Run("", 0s, 2min, "1");
  Run("", 121s, 4min, "1", 3, "8");
  EXPECT_EQ(Only(Finding::Kind::kRegression).where.ToString(), R"({service_name="api"})");
  EXPECT_EQ(Must(QueryLastDeploy(data_.querier(), {})).before.where.ToString(),
            R"({service_name="api"})");
}

TEST_F(NamespacesTest, TheLastDeployAsksWhichIsMeant) {
  for (const std::string_view name_space : {"prod", "staging"}) {
    Run(name_space, 0s, 30s, "1");
    Run(name_space, 30s, 60s, "2");
  }
  EXPECT_TRUE(FailsWith(QueryLastDeploy(data_.querier(), {}), "(prod/api, staging/api)"));
}

TEST_F(NamespacesTest, EachHasItsOwnFindingOfEveryKind) {
  for (const std::string_view name_space : {"prod", "staging", "healthy"}) {
    const Scenario::Labels labels{{"service_name", "api"}, {"namespace", name_space}, {"pid", "7"}};
    Run(name_space, 0s, 4min, "1");
    const bool is_healthy = name_space == "healthy";
    for (Duration at = 0s; at < 4min; at += 1s) {
      data_.Add("rss", "", Value::Exact((is_healthy ? 400 - at / 1s * 1 : 100 + at / 1s) << 20), at,
                labels, 1s);
      if (is_healthy) continue;
      data_.Add(measures::kThrottledTime, "", Value::Exact(500'000'000), at, labels, 1s);
      data_.Add("lock", "main;update", Value::Ticks(2'000'000'000, 200), at, labels, 1s);
    }
    if (!is_healthy) Serve(100s, 101s, {{"rebuild", 30}}, labels);
  }
  std::map<Finding::Kind, std::vector<Finding>> by_kind;
  for (const Finding& finding : Found()) {
    by_kind[finding.kind].push_back(finding);
    EXPECT_THAT(finding.where.ToString(), HasSubstr("namespace=\"" + finding.service.name_space));
  }
  using enum Finding::Kind;
  for (const Finding::Kind kind : {kLeak, kThrottling, kContention, kSpike}) {
    EXPECT_THAT(Titles(by_kind[kind]), UnorderedElementsAre("prod/api", "staging/api"))
        << kFindingKindNames.at(Index(kind));
  }
}

}  // namespace
}  // namespace pilotlight
