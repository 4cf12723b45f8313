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
          .uptime = [&now] { return now - kMidnight; },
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
  EXPECT_EQ(Must(CurrentRuns(schema, 0, std::array{std::string("shard")}, "", {})).size(), 1);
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
    EXPECT_EQ(Must(CurrentRuns(schema, 0, {}, "", {})).size(), rolled_up_days);
    for (int count = 0; count < 12; ++count) {
      auto [query, split] = generator.MakeQuery({kMidnight, kMidnight + 50h}, true);
      query.type = count % 2 == 0 ? "cpu" : "foreign";
      if (count % 3 == 0) split = {};
      const Profile answer = Must(servers[count % 2]->Merge(query, split));
      query.range.from = std::max(query.range.from, FloorTime(now - 96h, 1min));
      ASSERT_TRUE(Same(answer, Must(model.Merge(query, split)))) << Describe(query, split);
    }
  };
  write(25, kMidnight, 50h);
  Must(servers[0]->Compact());
  check(2);
  write(2, kMidnight + 30h, 1h);
  EXPECT_FALSE(Must(CurrentRuns(schema, 0, {}, "", {})).contains(DayOf(kMidnight + 30h)));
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

class ClickHouseServer : public testing::Test {
 protected:
  void SetUp() override {
    const char* urls = std::getenv("PILOTLIGHT_TEST_CLICKHOUSE");
    if (urls == nullptr) GTEST_SKIP() << "needs ClickHouse; run ./dev test-clickhouse";
    options = NewDatabase(urls, now);
    options.clock = [this] { return now + clock_error; };
    server = Must(OpenClickHouse(options));
  }

  FoldedSums Sums() const { return SumsByStack(Must(server->Merge({}, {}))); }

  Time now = kMidnight + 12h;
  Duration clock_error{};
  ClickHouseOptions options;
  std::unique_ptr<Store> server;
};

TEST_F(ClickHouseServer, AWrongClockExpiresNothing) {
  Must(server->Write(OneSample(now, "before", 1)));
  clock_error = 1000 * 24h;
  Must(server->Compact());
  server = Must(OpenClickHouse(options));
  Must(server->Compact());
  Must(server->Write(OneSample(now, "during", 1)));
  clock_error = 0h;
  server = Must(OpenClickHouse(options));
  EXPECT_EQ(Sums(), (FoldedSums{{"before", 1}, {"during", 1}}));
}

TEST_F(ClickHouseServer, AServerWhoseClockWasAlwaysWrongExpiresAndRefusesNothing) {
  for (const Duration error : {1000 * 24h, -1000 * 24h}) {
    options.database += "x";
    now = Now();
    clock_error = error;
    server = Must(OpenClickHouse(options));
    ClickHouseOptions right = options;
    right.clock = Now;
    const auto other = Must(OpenClickHouse(right));
    Must(other->Write(OneSample(now - 50h, "theirs", 1)));
    Must(server->Compact());
    Must(server->Write(OneSample(now, "ours", 1)));
    EXPECT_EQ(Sums(), (FoldedSums{{"ours", 1}, {"theirs", 1}}));
    EXPECT_EQ(SumsByStack(Must(other->Merge({}, {}))), Sums());
  }
}

TEST_F(ClickHouseServer, LateNamesStayWhileTheirBinaryRuns) {
  const auto run = [&](std::string_view file_id) {
    Batch batch = OneSample(now, "", 1);
    const BinaryId binary = batch.dictionary.AddBinary(file_id, "/bin/x");
    batch.samples[0].stack = batch.dictionary.AddStack(
        {std::array{batch.dictionary.AddFrame({FrameKind::kNative, binary, 0x10})}});
    Must(server->Write(batch));
  };
  for (const char* file_id : {"ab12", "cd34"}) {
    run(file_id);
    Must(server->AddNames({file_id, {{0x10, {{file_id}}}}}));
  }
  now += 10 * 24h;
  run("ab12");
  Must(server->Compact());
  run("cd34");
  EXPECT_EQ(Sums(), (FoldedSums{{"ab12", 1}, {"x+0x10", 1}}));
}

TEST_F(ClickHouseServer, SpreadsAnySumToTheDigitWithAndWithoutRollups) {
  const Time start = kMidnight - 50h + 123ms;
  Batch batch = OneSample(start, "main", 1);
  const Int128 huge = (Int128{1} << 99) + 12345;
  for (int at = 0; const Duration span : std::initializer_list<Duration>{10s, 1h, 30h + 7ns}) {
    for (const Value& value : {Value::Ticks(1'000'000'007, 13), Value::Uncounted(-999'999'937),
                               Value::Exact(huge, UINT32_MAX), Value::Exact(-huge)}) {
      const LabelSetId labels = batch.dictionary.AddLabels({{"case", std::to_string(at++)}});
      batch.samples.push_back({start + 1h - 5s, span, 0, batch.samples[0].stack, labels, value});
    }
  }
  MemoryStore model;
  Must(model.Write(batch));
  Must(server->Write(batch));
  const Schema schema = Must(Schema::Open(options));
  // A run of the first release, which counted a sum whole at its start, no longer counts.
  Must(schema.connection().Run(fmt::format(
      "INSERT INTO {} SELECT day, toUInt64(1), sum(cityHash64(batch_low, batch_high)) FROM {}"
      " WHERE kind = 0 GROUP BY day",
      schema.Table("rollup_runs"), schema.Table("samples"))));
  for (const std::size_t runs : {0, 1}) {
    ASSERT_EQ(Must(CurrentRuns(schema, 0, {}, "", {})).size(), runs);
    for (const TimeRange range : {TimeRange(), {start + 1h - 2s, start + 27h}}) {
      for (const Duration step : std::initializer_list<Duration>{0s, 7min, 1h, 24h}) {
        const Split split{.step = step, .labels = {"case"}, .spread = true, .coverage = true};
        const Profile ours = Must(server->Totals({.range = range}, split));
        const Profile expected = Must(model.Totals({.range = range}, split));
        ASSERT_TRUE(Same(ours, expected)) << Describe({.range = range}, split);
        ASSERT_EQ(ours.covered, expected.covered);
      }
    }
    Must(server->Compact());
  }
}

TEST_F(ClickHouseServer, ASnapshotSeesNoLaterWriteOfAnyServer) {
  const auto other = Must(OpenClickHouse(options));
  MemoryStore model;
  Generator generator(3);
  const auto write = [&](Sink& sink) {
    Batch batch = generator.MakeBatch(now - generator.Within(30h));
    Must(sink.Write(batch));
    return batch;
  };
  for (int count = 0; count < 4; ++count) Must(model.Write(write(*other)));
  const auto snapshot = Must(server->TakeSnapshot());
  for (int count = 0; count < 4; ++count) write(count % 2 == 0 ? *other : *server);
  Must(other->Compact());
  for (int count = 0; count < 6; ++count) {
    const auto [query, split] = generator.MakeQuery({now - 30h, now}, count % 2 == 0);
    ASSERT_TRUE(SameAnswers(*snapshot, model, query, split));
  }
  EXPECT_TRUE(SameAnswers(*snapshot, model, {}, {}));
  EXPECT_FALSE(SameAnswers(*server, model, {}, {}));
}

TEST_F(ClickHouseServer, AnAnswerIsChargedToItsQuery) {
  Batch batch = OneSample(now, "main", 1);
  for (int at = 0; at < 20'000; ++at) {
    batch.samples.push_back(batch.samples[0]);
    batch.samples.back().time -= at * 1s;
  }
  Must(server->Write(batch));
  MemoryBudget budget(1 << 20, 1);
  MemoryAccount account(budget, {});
  EXPECT_EQ(Must(server->Merge({.memory = &account}, {})).rows.size(), 1);
  EXPECT_EQ(server->Merge({.memory = &account}, {.step = 1s}).error().code, ErrorCode::kTooLarge);
  EXPECT_EQ(server->Samples({.memory = &account}, SIZE_MAX).error().code, ErrorCode::kTooLarge);
}

}  // namespace
}  // namespace pilotlight::store::clickhouse
