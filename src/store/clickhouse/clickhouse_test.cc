// What ClickHouse must do beyond the conformance suite. tests/slow/clickhouse runs these.

#include "store/admission.h"
#include "store/clickhouse/rollups.h"
#include "store/testing/model.h"

namespace pilotlight::store::clickhouse {
namespace {

TEST(Quote, LeavesNothingThatCouldEndALiteral) {
  EXPECT_EQ(Quote("a_1'\\ é"), R"('a_1\x27\x5c\x20\xc3\xa9')");
  EXPECT_EQ(QuoteName("a`b"), R"(`a\x60b`)");
}

ClickHouseOptions NewDatabase(const char* urls, const Time& now) {
  return {.urls = urls,
          .cluster = std::getenv("PILOTLIGHT_TEST_CLUSTER"),
          .database = fmt::format("test_{:x}", RandomId().low),
          .retention = 96h,
          .clock = [&now] { return now; },
          .background = false};
}

TEST(ClickHouse, RollupsLeaveOutALabelWithManyValuesAndQueriesStillFindIt) {
  const char* urls = std::getenv("PILOTLIGHT_TEST_CLICKHOUSE");
  if (urls == nullptr) GTEST_SKIP() << "needs ClickHouse; run ./dev test-clickhouse";
  const Time now = kMidnight + 30h;
  const ClickHouseOptions options = NewDatabase(urls, now);
  const auto server = Must(OpenClickHouse(options));
  Batch batch = OneSample(kMidnight + 1h, "main", 1);
  batch.samples.resize(2000, batch.samples[0]);
  for (int at = 0; Sample & sample : batch.samples) {
    sample.labels = batch.dictionary.AddLabels(
        {{"host", "a"}, {"shard", std::to_string(at % 2)}, {"user", std::to_string(at)}});
    ++at;
  }
  Must(server->Write(batch));
  Must(server->Compact());

  const Schema schema = Must(Schema::Open(options));
  Must(schema.connection().Select(
      fmt::format("SELECT count() FROM {} WHERE tier > 0", schema.Table("rollups")), {},
      [](ByteReader& in) { EXPECT_EQ(in.Fixed<std::uint64_t>(), 2 * 2); }));
  EXPECT_EQ(Must(CurrentRuns(schema, 0, std::array{std::string("shard")}, {})).size(), 1);
  const auto sums = [&](std::string_view where) {
    return SumsByStack(Must(server->Merge({.selector = Where(where)}, {})));
  };
  EXPECT_EQ(sums("shard='1'"), (FoldedSums{{"main", 1000}}));
  EXPECT_EQ(sums("user='7'"), (FoldedSums{{"main", 1}}));
  EXPECT_EQ(Must(server->Totals({}, {.labels = {"user"}})).rows.size(), 2000);
}

TEST(ClickHouse, ServersShareOneHistoryThroughRollupsLateDataAndExpiry) {
  const char* urls = std::getenv("PILOTLIGHT_TEST_CLICKHOUSE");
  if (urls == nullptr) GTEST_SKIP() << "needs ClickHouse; run ./dev test-clickhouse";
  Time now = kMidnight + 50h;
  const ClickHouseOptions options = NewDatabase(urls, now);
  const std::array servers{Must(OpenClickHouse(options)), Must(OpenClickHouse(options))};
  const Schema schema = Must(Schema::Open(options));
  Generator generator(9);
  MemoryStore model;
  const auto write = [&](int count, Time from, Duration within) {
    for (; count > 0; --count) {
      const Batch batch = generator.MakeBatch(from + generator.Within(within));
      for (const auto& server : servers) Must(server->Write(batch));
      Must(model.Write(batch));
    }
    // Were the duplicates merged away later, that would void a run at a moment of chance.
    for (const std::string_view url : SplitText(urls, ',')) {
      Must(Must(Connection::Open(url, options))
               .Run(fmt::format("OPTIMIZE TABLE {}.samples FINAL", options.database)));
    }
  };
  const auto check = [&](std::size_t rolled_up_days) {
    EXPECT_EQ(Must(CurrentRuns(schema, 0, {}, {})).size(), rolled_up_days);
    for (int count = 0; count < 12; ++count) {
      auto [query, split] = generator.MakeQuery({kMidnight, kMidnight + 50h}, true);
      query.type = count % 2 == 0 ? "cpu" : "foreign";
      if (count % 3 == 0) split = {};
      const Profile answer = Must(servers[count % 2]->Merge(query, split));
      query.range.from = std::max(query.range.from, schema.horizon());
      ASSERT_TRUE(Same(answer, Must(model.Merge(query, split)))) << Describe(query, split);
    }
  };
  write(25, kMidnight, 50h);
  Must(servers[0]->Compact());
  check(2);
  write(2, kMidnight + 30h, 1h);
  EXPECT_FALSE(Must(CurrentRuns(schema, 0, {}, {})).contains(DayOf(kMidnight + 30h)));
  check(1);

  now = kMidnight + 96h + 27h + 30min;
  Must(servers[1]->Compact());
  check(2);
  EXPECT_TRUE(FailsWith(servers[0]->Write(OneSample(kMidnight, "old", 1)), "retention of 4d"));
  for (const char* table : {"samples", "dictionary", "rollups"}) {
    Must(schema.connection().Select(
        "SELECT min(day) FROM " + schema.Table(table), {},
        [](ByteReader& in) { EXPECT_EQ(in.Fixed<std::uint32_t>(), DayOf(kMidnight) + 1); }));
  }
}

}  // namespace
}  // namespace pilotlight::store::clickhouse
