// The routes together, on a store in memory and without sockets.

#include "server/application.h"

#include <gmock/gmock.h>

#include <future>
#include <latch>

#include "base/testing/support.h"
#include "profile/memory_store.h"
#include "reports/registry.h"
#include "server/all_routes.h"
#include "server/queries.h"

namespace pilotlight {
namespace {

using testing::HasSubstr;

// Fails or holds up what it is told to.
class TroubledStore final : public Sink, public Source {
 public:
  Result<> Write(const Batch& batch) override { return health ? store_.Write(batch) : health; }
  Result<> AddNames(const Names& names) override { return store_.AddNames(names); }

  Result<std::shared_ptr<Source>> TakeSnapshot() override {
    ++snapshots;
    if (before_read) before_read();
    RETURN_IF_ERROR(Result<>(health));
    return store_.TakeSnapshot();
  }
  Result<Catalog> Describe(const Query& query, bool with_labels) override {
    return store_.Describe(query, with_labels);
  }
  Result<Profile> Totals(const Query& query, const Split& split) override {
    return store_.Totals(query, split);
  }
  Result<Profile> Merge(const Query& query, const Split& split) override {
    return store_.Merge(query, split);
  }
  Result<Batch> Samples(const Query& query, std::size_t limit) override {
    return store_.Samples(query, limit);
  }

  Result<> health;
  std::function<void()> before_read;
  std::atomic<int> snapshots = 0;

 private:
  MemoryStore store_;
};

class ApplicationTest : public testing::Test {
 protected:
  net::Response Get(std::string path, net::Fields query = {}, bool local = true) {
    return application_.Handle(
        {.path = std::move(path), .query = std::move(query), .peer = {local}});
  }
  net::Response Push() {
    return application_.Handle(
        {.method = "POST", .path = "/ingest", .query = {{"name", "api"}}, .body = "main;work 5"});
  }

  TroubledStore store_;
  Metrics metrics_;
  Application application_{AllRoutes({.source = store_,
                                      .sink = &store_,
                                      .metrics = metrics_,
                                      .health = [this] { return store_.health; }}),
                           {.no_auth = true},
                           metrics_};
};

TEST_F(ApplicationTest, EveryReportIsARouteThatTakesOneSnapshot) {
  ASSERT_EQ(Push().status, 200);
  for (const auto& report : AllReports()) {
    const std::string path = fmt::format("/api/v1/{}", report->about().name);
    const int before = store_.snapshots;
    const net::Response response = Get(
        path,
        {{"function", "work"}, {"pattern", "work"}, {"format", "folded"}, {"base_where", "{}"}});
    EXPECT_EQ(response.status, report->about().name == "growth" ? 404 : 200)
        << path << response.body;
    EXPECT_EQ(store_.snapshots, before + 1) << path;
    EXPECT_THAT(Get(path, {{"from", "soon"}}).body, HasSubstr("from: ")) << path;
  }
}

TEST_F(ApplicationTest, AStoresFaultIsNeverBlamedOnTheRequest) {
  for (const ErrorCode code : {ErrorCode::kDamaged, ErrorCode::kUnavailable, ErrorCode::kFailed}) {
    store_.health = Fail(code, "/data/manifest.db is in trouble");
    EXPECT_EQ(Push().status, 503);
    EXPECT_GE(Get("/api/v1/top").status, 500);
    EXPECT_EQ(Get("/healthz").status, 503);
  }
  EXPECT_THAT(Get("/healthz").body, HasSubstr("manifest.db"));
  EXPECT_THAT(Get("/healthz", {}, /*local=*/false).body, testing::Not(HasSubstr("/data")));
  store_.health = {};
  EXPECT_EQ(Get("/healthz").status, 200);
}

TEST_F(ApplicationTest, MetricsAndPushesPassQueriesThatTakeEveryTurn) {
  std::latch all_reading(Queries::MaxConcurrent());
  std::latch released(1);
  store_.before_read = [&] {
    all_reading.count_down();
    released.wait();
  };
  std::vector<std::future<net::Response>> queries(Queries::MaxConcurrent());
  for (auto& query : queries)
    query = std::async(std::launch::async, [this] { return Get("/api/v1/catalog"); });
  all_reading.wait();
  EXPECT_EQ(Get("/metrics").status, 200);
  EXPECT_EQ(Push().status, 200);
  released.count_down();
  for (auto& query : queries) EXPECT_EQ(query.get().status, 200);
}

}  // namespace
}  // namespace pilotlight
