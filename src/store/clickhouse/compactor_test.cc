// Rollups and the expiry of single samples. tests/slow/clickhouse runs these.

#include "store/clickhouse/compactor.h"

#include <gmock/gmock.h>

#include <thread>

#include "store/clickhouse/rollup.h"
#include "store/clickhouse/tables.h"
#include "store/clickhouse/testing/fixture.h"

namespace pilotlight::store::clickhouse {
namespace {

Run Live(std::uint32_t first_epoch, std::uint32_t end_epoch, std::uint64_t id) {
  return {.id = id, .state = Run::State::kLive, .first_epoch = first_epoch, .end_epoch = end_epoch};
}

TEST(Chain, HoldsEachEpochOnceHoweverServersRaced) {
  const RunList list{{Live(0, 5, 1), Live(0, 8, 2), Live(0, 8, 3), Live(5, 10, 4), Live(8, 9, 5),
                      Live(11, 12, 6)}};
  std::vector<std::uint64_t> ids;
  for (auto chains = list.ChainsByDay(); const auto& run : chains[0].runs) ids.push_back(run.id);
  EXPECT_EQ(ids, (std::vector<std::uint64_t>{3, 5}));
  for (const auto& one : list.runs) {
    for (const auto& other : list.runs) EXPECT_FALSE(one.Replaces(other) && other.Replaces(one));
  }
}

TEST(Chain, KeepsASealedRunOverALongerOne) {
  auto sealed = Live(0, 5, 1);
  sealed.is_sealed = true;
  EXPECT_FALSE(Live(0, 8, 2).Replaces(sealed));
  EXPECT_TRUE(sealed.Replaces(Live(0, 8, 2)));
  EXPECT_FALSE(sealed.Replaces(Live(5, 8, 2)));
}

class ClickHouseRollups : public ClickHouseServer {
 protected:
  void SetUp() override {
    now = kMidnight + 50h;
    ClickHouseServer::SetUp();
    if (server) schema = std::make_unique<Schema>(Must(Schema::Open(options)));
  }

  void KeepSamplesFor(Duration raw_retention) {
    options.raw_retention = raw_retention;
    server = Must(OpenClickHouse(options));
  }

  Result<> TryEpoch() {
    RetentionPolicy retention(*schema);
    RETURN_IF_ERROR(retention.Open());
    return CompactEpoch(*schema, retention);
  }
  void PassEpochs(int count) {
    schema = std::make_unique<Schema>(Must(Schema::Open(options)));
    for (; count > 0; --count) Must(TryEpoch());
  }

  std::uint64_t Count(std::string_view what, std::string_view table, std::string_view where = "1") {
    std::uint64_t count = 0;
    Must(schema->connection().Select(
        fmt::format("SELECT toUInt64({}) FROM {} WHERE {}", what, schema->Table(table), where), {},
        [&](ByteReader& in) { count = in.Fixed<std::uint64_t>(); }));
    return count;
  }

  // ClickHouse deletes rows in the background.
  bool LosesAll(std::string_view table, std::string_view where) {
    for (int tries = 0; tries < 600 && Count("count()", table, where) > 0; ++tries) {
      std::this_thread::sleep_for(100ms);
    }
    return Count("count()", table, where) == 0;
  }

  void Write(const Batch& batch) {
    Must(server->Write(batch));
    Must(model.Write(batch));
  }
  void WriteSome(int count, Time from, Duration within) {
    for (; count > 0; --count) Write(generator.MakeBatch(from + generator.Within(within)));
  }

  // As from a server that stood still with an insert in hand.
  void CopyBatches() {
    Must(schema->connection().InsertSelected(
        fmt::format("{} ({})", schema->Table("samples"), kSampleColumns),
        "SELECT day, kind, type, service, time, span, batch_low + 1, batch_high, position, scale,"
        " label_names, label_values, stack_low, stack_high, sum0, sum1, sum2, sum3, observations,"
        " variance, epoch FROM " +
            schema->Table("samples") + " WHERE kind <= 1",
        {}));
  }

  // With `coarse`, only about what rollups keep.
  void ExpectSameAnswers(int count, bool coarse) {
    for (; count > 0; --count) {
      auto [query, split] = generator.MakeQuery({kMidnight, kMidnight + 50h}, coarse);
      query.range.from = std::max(query.range.from, FloorTime(now - 96h, 1min));
      const Profile answer = Must(server->Merge(query, split));
      ASSERT_TRUE(Same(answer, Must(model.Merge(query, split)))) << Describe(query, split);
      ASSERT_EQ(answer.notes, std::vector<std::string>());
    }
  }

  std::unique_ptr<Schema> schema;
  MemoryStore model;
  Generator generator{9, 3h};
};

TEST_F(ClickHouseRollups, AnswersStayTheSameThroughEveryStepAndLateData) {
  WriteSome(25, kMidnight, 50h);
  for (int epoch = 0; epoch < 4; ++epoch) {
    WriteSome(3, kMidnight + 20h, 30h);
    PassEpochs(1);
    ExpectSameAnswers(6, /*coarse=*/false);
  }
  EXPECT_GT(Count("uniqExact(run)", "sums", fmt::format("day = {}", DayOf(kMidnight) + 1)), 1);

  now = kMidnight + 96h + 27h + 30min;
  Must(server->Compact());
  ExpectSameAnswers(8, /*coarse=*/false);
  EXPECT_TRUE(FailsWith(server->Write(OneSample(kMidnight, "old", 1)), "retention of 4d"));
  for (const char* table : {"samples", "dictionary", "sums", "runs"}) {
    EXPECT_EQ(Count("min(day)", table), DayOf(kMidnight) + 1) << table;
  }
  EXPECT_EQ(Count("uniqExact(run)", "sums"), 2) << "a day keeps one copy";
}

TEST_F(ClickHouseRollups, ServersThatCompactAtOnceLeaveOneCopy) {
  KeepSamplesFor(1h);
  WriteSome(20, kMidnight, 47h);
  PassEpochs(1);
  for (int round = 0; round < 2; ++round) {
    // Either may fail, if the other deletes what it reads.
    const std::jthread other([&] { std::ignore = TryEpoch(); });
    std::ignore = TryEpoch();
  }
  Must(server->Compact());
  EXPECT_TRUE(LosesAll("samples", "kind = 1"));
  ExpectSameAnswers(8, /*coarse=*/true);
  EXPECT_EQ(Count("uniqExact(run)", "sums"), 2);
}

TEST_F(ClickHouseRollups, SingleSamplesExpireAndTheirMinutesStay) {
  KeepSamplesFor(3h);
  WriteSome(40, kMidnight, 50h);
  Must(server->Compact());
  const std::string first_day = fmt::format("day = {} AND kind != 2", DayOf(kMidnight));
  EXPECT_TRUE(LosesAll("samples", first_day));
  EXPECT_GT(Count("count()", "samples", "kind = 1"), 0);
  ExpectSameAnswers(20, /*coarse=*/true);
  for (int count = 0; count < 3; ++count) {
    EXPECT_TRUE(AddsUp(*server, kMidnight + generator.Within(50h)));
  }

  // Late batches join the day, and a longer retention brings nothing back.
  KeepSamplesFor(96h);
  WriteSome(3, kMidnight, 20h);
  ExpectSameAnswers(6, /*coarse=*/true);
  Must(server->Compact());
  EXPECT_TRUE(LosesAll("samples", first_day));
  ExpectSameAnswers(6, /*coarse=*/true);
}

TEST_F(ClickHouseRollups, WhatWentWithTheSamplesIsSaid) {
  KeepSamplesFor(1h);
  Batch batch = OneSample(kMidnight + 10s, "main", 600, {{"pid", "7"}, {"host", "a"}});
  batch.id = {1, 2};
  Write(batch);
  Batch gauge = OneSample(kMidnight + 30s, "main", 1000);
  gauge.types = {*KnownType("heap")};
  gauge.samples[0].span = 20s;
  Write(gauge);
  Must(server->Compact());
  ASSERT_TRUE(LosesAll("samples", "kind = 1"));
  Must(server->Write(batch));

  const Profile half = Must(server->Merge({.range = {kMidnight + 30s}}, {}));
  EXPECT_EQ(SumsByStack(half), (FoldedSums{{"main", 300}}));
  EXPECT_THAT(half.notes, testing::ElementsAre(testing::HasSubstr("rounded to whole minutes")));
  const Profile by_pid = Must(server->Totals({}, {.labels = {"pid"}}));
  EXPECT_EQ(by_pid.Total().sum, 600);
  EXPECT_THAT(by_pid.notes, testing::ElementsAre(testing::HasSubstr("their labels pid")));
  EXPECT_EQ(Must(server->Describe({}, true)).labels, (LabelValueSets{{"host", {"a"}}}));
  EXPECT_TRUE(Must(server->Samples({}, 10)).range.empty());
  const Query heap{.type = "heap", .range = {kMidnight + 5s, kMidnight + 40s}};
  EXPECT_EQ(SumsByStack(Must(server->Merge(heap, {}))), (FoldedSums{{"main", 1000}}));
}

TEST_F(ClickHouseRollups, ALabelWithManyValuesIsLeftOutOnlyOfItsService) {
  Batch batch = OneSample(kMidnight + 1h, "main", 1);
  batch.samples.resize(2000, batch.samples[0]);
  for (int at = 0; Sample & sample : batch.samples) {
    sample.labels = batch.dictionary.AddLabels(
        {{"host", "a"}, {"shard", std::to_string(at % 2)}, {"user", std::to_string(at)}});
    ++at;
  }
  Write(batch);
  Write(OneSample(kMidnight + 1h, "few", 1, {{"service_name", "job"}, {"user", "7"}}));
  Must(server->Compact());
  EXPECT_EQ(Count("count()", "sums", "layer = 1 AND tier = 1"), 3);
  EXPECT_EQ(Sums("shard='1'"), (FoldedSums{{"main", 1000}}));
  EXPECT_EQ(Sums("user='7'"), (FoldedSums{{"few", 1}, {"main", 1}}));
  EXPECT_EQ(Must(server->Totals({}, {.labels = {"user"}})).rows.size(), 2000);
  KeepSamplesFor(1h);
  Must(server->Compact());
  EXPECT_EQ(Sums("user='7'"), (FoldedSums{{"few", 1}}));
}

TEST_F(ClickHouseRollups, SpreadsAnySumToTheDigitWithAndWithoutThem) {
  const Time start = kMidnight + 123ms;
  Batch batch = OneSample(start, "main", 1);
  const Int128 huge = (Int128{1} << 99) + 12345;
  for (int at = 0; const Duration span : std::initializer_list<Duration>{10s, 9min, 30h + 7ns}) {
    for (const Value& value : {Value::Ticks(1'000'000'007, 13), Value::Uncounted(-999'999'937),
                               Value::Exact(huge, UINT32_MAX), Value::Exact(-huge)}) {
      const LabelSetId labels = batch.dictionary.AddLabels({{"case", std::to_string(at++)}});
      batch.samples.push_back({start + 1h - 5s, span, 0, batch.samples[0].stack, labels, value});
    }
  }
  Write(batch);
  for (int round = 0; round < 2; ++round) {
    for (const TimeRange range : {TimeRange(), {start + 1h - 2s, start + 27h}}) {
      for (const Duration step : std::initializer_list<Duration>{0s, 7min, 1h, 24h}) {
        const Split split{.step = step, .labels = {"case"}, .spread = true, .coverage = true};
        const Profile ours = Must(server->Totals({.range = range}, split));
        const Profile expected = Must(model.Totals({.range = range}, split));
        ASSERT_TRUE(Same(ours, expected)) << Describe({.range = range}, split);
        ASSERT_EQ(ours.covered, expected.covered);
      }
    }
    PassEpochs(2);
  }
}

TEST_F(ClickHouseRollups, ABatchThatShowsUpInAnOldEpochIsRolledUpToo) {
  Write(OneSample(kMidnight, "main", 1));
  PassEpochs(2);
  CopyBatches();
  PassEpochs(1);
  EXPECT_EQ(Sums(), (FoldedSums{{"main", 2}}));
}

TEST_F(ClickHouseRollups, SamplesThatASealedRunLacksAreNotDeleted) {
  KeepSamplesFor(1h);
  Write(OneSample(kMidnight, "main", 1));
  PassEpochs(3);
  ASSERT_GT(Count("count()", "runs", "sealed"), 0);
  CopyBatches();
  Must(server->Compact());
  Write(OneSample(kMidnight + 25h, "next", 1));
  Must(server->Compact());
  EXPECT_TRUE(LosesAll("samples", fmt::format("kind = 1 AND day > {}", DayOf(kMidnight))));
  EXPECT_EQ(Count("count()", "samples", "kind = 1"), 2);
}

// As when a statement goes to a replica that lacks a part.
TEST_F(ClickHouseRollups, ARunThatReadTooLittleNeverCounts) {
  Write(OneSample(kMidnight, "main", 1));
  PassEpochs(2);
  Write(OneSample(kMidnight, "late", 1));
  PassEpochs(2);
  auto chain = Must(ReadRuns(*schema, 0, false)).ChainsByDay()[DayOf(kMidnight)].runs;
  ASSERT_EQ(chain.size(), 2);
  auto with_another_batch = chain[0];
  with_another_batch.end_epoch = chain[1].end_epoch;
  EXPECT_TRUE(FailsWith(RollUp(*schema, with_another_batch, {}), "does not add up"));
  ++chain[1].id;
  EXPECT_TRUE(FailsWith(MergeRuns(*schema, chain, /*seal=*/true, {}), "does not add up"));
  EXPECT_EQ(Sums(), (FoldedSums{{"late", 1}, {"main", 1}}));
  Must(server->Compact());
  EXPECT_EQ(Count("uniqExact(run)", "sums"), 1);
  EXPECT_EQ(Count("count()", "samples", "kind = 1"), 2);
}

TEST_F(ClickHouseRollups, ASnapshotOutlastsAnEpoch) {
  KeepSamplesFor(1h);
  WriteSome(10, kMidnight, 20h);
  PassEpochs(2);
  const auto snapshot = Must(server->TakeSnapshot());
  PassEpochs(2);
  EXPECT_TRUE(SameAnswers(*snapshot, model, {}, {}));
}

}  // namespace
}  // namespace pilotlight::store::clickhouse
