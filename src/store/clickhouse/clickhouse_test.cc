// What ClickHouse must do beyond the conformance suite. tests/slow/clickhouse runs these.

#include "store/clickhouse/sql.h"
#include "store/clickhouse/testing/fixture.h"

namespace pilotlight::store::clickhouse {
namespace {

TEST(Quote, LeavesNothingThatCouldEndALiteral) {
  EXPECT_EQ(Quote("a_1'\\ é"), R"('a_1\x27\x5c\x20\xc3\xa9')");
  EXPECT_EQ(QuoteName("a`b"), R"(`a\x60b`)");
}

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
