// What every durable Sink and Source must do.

#include <thread>

#include "store/admission.h"
#include "store/clickhouse/clickhouse_store.h"
#include "store/sqlite/recording.h"
#include "store/sqlite/store.h"
#include "store/testing/model.h"

namespace pilotlight::store {
namespace {

class Conformance : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam().ends_with("Recording")) {
      recording_ = Must(CreateRecording(dir_ / "test.pilot"));
      sink_ = recording_;
    } else if (GetParam().contains("ClickHouse")) {
      const std::string database = fmt::format("test_{:x}", RandomId().low);
      store_ = Must(OpenClickHouse({.urls = std::getenv("PILOTLIGHT_TEST_CLICKHOUSE"),
                                    .cluster = std::getenv("PILOTLIGHT_TEST_CLUSTER"),
                                    .database = database,
                                    .raw_retention = 4 * 24h,
                                    .background = false}));
      sink_ = store_;
    } else {
      // Late in the day, what precedes Start() is older than the usual three days.
      store_ = Must(OpenStore(dir_ / "data", {.raw_retention = 4 * 24h}));
      sink_ = store_;
    }
  }

  Sink& sink() { return *sink_; }

  void Write(const Batch& batch) {
    Must(sink_->Write(batch));
    Must(model_.Write(batch));
  }

  // Ends the writing.
  Source& source() {
    if (source_) return *source_;
    if (GetParam() == "PackedRecording") Must(recording_->Finish());
    if (GetParam().starts_with("RolledUp")) Must(store_->Compact());
    if (GetParam().contains("ClickHouse")) return *(source_ = store_);
    source_ =
        Must(recording_ ? OpenRecording(dir_ / "test.pilot") : OpenStoreSource(dir_ / "data"));
    return *source_;
  }

  FoldedSums Sums(const Query& query = {}) { return SumsByStack(Must(source().Merge(query, {}))); }
  MemoryStore& model() { return model_; }

  // The midnight that began the day before yesterday.
  static Time Start() {
    static const Time start = FloorTime(Now(), 24h) - 48h;
    return start;
  }

 private:
  TempDir dir_;
  MemoryStore model_;
  std::shared_ptr<RecordingSink> recording_;
  std::shared_ptr<Store> store_;
  std::shared_ptr<Sink> sink_;
  std::shared_ptr<Source> source_;
};

// tests/slow/clickhouse starts the servers, and sets both variables.
std::vector<std::string> Subjects() {
  if (std::getenv("PILOTLIGHT_TEST_CLICKHOUSE") != nullptr)
    return {"ClickHouse", "RolledUpClickHouse"};
  return {"Recording", "PackedRecording", "Store", "RolledUpStore"};
}

INSTANTIATE_TEST_SUITE_P(, Conformance, testing::ValuesIn(Subjects()),
                         [](const auto& test) { return test.param; });

TEST_P(Conformance, AnswersAsTheModelDoes) {
  Generator generator(1);
  const TimeRange around{Start() - 70min, Start() + 70min};
  for (int count = 0; count < 60; ++count) {
    Write(generator.MakeBatch(around.from + generator.Within(around.length())));
  }
  for (int count = 0; count < 40; ++count) {
    const auto [query, split] = generator.MakeQuery(around, count % 3 == 0);
    ASSERT_TRUE(SameAnswers(source(), model(), query, split));
  }
}

TEST_P(Conformance, SpreadsSumsOverSpansOfAnyLength) {
  Generator generator(2, 40h);
  const TimeRange around{Start() - 70min, Start() + 70min};
  for (int count = 0; count < 20; ++count) {
    Write(generator.MakeBatch(around.from + generator.Within(around.length())));
  }
  for (int count = 0; count < 20; ++count) {
    auto [query, split] = generator.MakeQuery({around.from, around.to + count % 2 * 30h}, true);
    if (split.step != 0s) split.step *= 10;  // Or there would be thousands of blocks.
    ASSERT_TRUE(SameAnswers(source(), model(), query, split));
    const Time cut = around.from + generator.Within(around.length());
    ASSERT_TRUE(AddsUp(source(), cut));
  }
}

TEST_P(Conformance, MayJoinBuildsAndLinesOnlyOfFramesWithNames) {
  Batch batch = OneSample(Start(), "main", 1);
  Dictionary& dictionary = batch.dictionary;
  for (const std::uint32_t build : {1, 2}) {
    const Line line{.function = dictionary.AddString("work"), .line = build};
    const Frame bare{FrameKind::kNative, dictionary.AddBinary(std::to_string(build), "/app"), 16};
    Frame named = bare;
    named.lines = {&line, 1};
    for (const Frame& frame : {bare, named}) {
      const std::array frames{dictionary.AddFrame(frame)};
      batch.samples.push_back(batch.samples.front());
      batch.samples.back().stack = dictionary.AddStack({frames});
    }
  }
  Write(batch);
  const Profile joined = Must(source().Merge({}, {.by_function = true}));
  EXPECT_EQ(SumsByStack(joined), Sums());
  EXPECT_EQ(Must(source().Merge({}, {})).rows.size(), 5);
  EXPECT_EQ(joined.rows.size(), GetParam().contains("ClickHouse") ? 5 : 4);
}

TEST_P(Conformance, AveragesGaugesOverTimeAndSumsThemOverProcesses) {
  for (int minute = 0; minute < 4; ++minute) {
    for (const char* pid : {"1", "2"}) {
      // The first process comes and goes; the second holds 1,000 throughout.
      const int bytes = *pid == '2' ? 1000 : minute % 2 * 400;
      Batch batch = OneSample(Start() + minute * 1min + 30s, "main", bytes, {{"pid", pid}});
      batch.types = {*KnownType("heap")};
      batch.samples[0].span = 1min;
      Write(batch);
    }
  }
  EXPECT_EQ(Sums(), (FoldedSums{{"main", 1200}}));
  for (const Duration step : std::initializer_list<Duration>{7s, 1min, 2min, 1h}) {
    EXPECT_TRUE(SameAnswers(source(), model(), {.range = {Start() + 1min}}, {.step = step}));
  }
}

TEST_P(Conformance, CountsABatchThatIsSentTwiceOnce) {
  Batch batch = OneSample(Start(), "named", 5);
  batch.id = {1, 2};
  std::vector<std::jthread> senders(4);
  for (auto& sender : senders) sender = std::jthread([&] { EXPECT_TRUE(sink().Write(batch)); });
  senders.clear();
  Write(batch);
  for (int count = 0; count < 2; ++count) Write(OneSample(Start(), "anonymous", 5));
  EXPECT_EQ(Sums(), (FoldedSums{{"anonymous", 10}, {"named", 5}}));
}

TEST_P(Conformance, NamesFramesAfterTheFact) {
  Batch batch = OneSample(Start(), "", 3);
  const BinaryId binary = batch.dictionary.AddBinary("ab12", "/bin/x");
  const std::array frames{batch.dictionary.AddFrame({FrameKind::kNative, binary, 0x10}),
                          batch.dictionary.AddFrame({FrameKind::kNative, binary, 0x20})};
  batch.samples[0].stack = batch.dictionary.AddStack({frames});
  Write(batch);
  Must(sink().AddNames({"ab12", {{0x10, {{"wrong"}}}}}));
  Must(sink().AddNames({"ab12", {{0x10, {{"outer", "x.c", 3}, {"inner"}}}, {0x20, {}}}}));
  Must(sink().AddNames({"other", {{0x20, {{"elsewhere"}}}}}));
  EXPECT_EQ(Sums(), (FoldedSums{{"outer;inner;x+0x20", 3}}));
}

TEST_P(Conformance, KeepsAnyTextAsItIs) {
  using std::operator""s;
  const std::string text = "'); DROP TABLE x;-- \\' \"\t\n\0\xff%_{a}é"s;
  Batch batch = OneSample(Start(), "", 1, {{text, text}, {"service_name", text}});
  batch.types = {{text, text}};
  batch.samples[0].stack = batch.dictionary.AddStack({{{batch.dictionary.AddNamedFrame(text)}}});
  Write(batch);
  Write(OneSample(Start(), "plain", 1));
  const Query query{text, {{Matcher::Equal(text, text), Matcher::Equal("service_name", text)}}};
  EXPECT_EQ(Sums(query), (FoldedSums{{text, 1}}));
  EXPECT_TRUE(SameAnswers(source(), model(), query, {.labels = {text}}));
}

TEST_P(Conformance, SumsPastSixtyFourBits) {
  for (int count = 0; count < 3; ++count) Write(OneSample(Start(), "idle", INT64_MAX));
  EXPECT_EQ(FormatDecimal(Must(source().Totals({}, {})).Total().sum), "27670116110564327421");
}

TEST_P(Conformance, KeepsTimesToAMillisecond) {
  Write(OneSample(Start() + 1'234'567'890ns, "main", 1));
  EXPECT_EQ(Must(source().Samples({}, 1)).samples.at(0).time, Start() + 1234ms);
}

TEST_P(Conformance, KeepsNothingOfABatchThatItRefuses) {
  Write(OneSample(Start(), "kept", 1));
  Batch batch = OneSample(Start(), "refused", 1);
  batch.types = {{"new", "count"}, {"cpu", "seconds"}};
  EXPECT_TRUE(FailsWith(sink().Write(batch), "cannot be added"));
  batch.types.pop_back();
  batch.samples[0].time = Time::max();
  EXPECT_TRUE(FailsWith(sink().Write(batch), "impossible time"));
  EXPECT_TRUE(SameAnswers(source(), model(), {}, {}));
}

TEST_P(Conformance, TellsAMissingTypeFromAnEmptyAnswer) {
  Batch batch = OneSample(Start(), "main", 1);
  batch.AddType(*KnownType("lock"));
  Write(batch);
  EXPECT_TRUE(FailsWith(source().Merge({.type = "disk"}, {}), "choose from: cpu, lock"));
  EXPECT_TRUE(SameAnswers(source(), model(), {.type = "lock"}, {}));
  EXPECT_TRUE(SameAnswers(source(), model(), {.range = {Start() + 1h}}, {}));
}

TEST_P(Conformance, StopsAtTheLimitOrWhenCancelled) {
  for (int count = 0; count < 3; ++count) Write(OneSample(Start() + count * 1s, "main", 1));
  EXPECT_EQ(source().Samples({}, 2).error().code, ErrorCode::kTooLarge);
  std::stop_source stop;
  stop.request_stop();
  EXPECT_EQ(source().Merge({.cancel = stop.get_token()}, {}).error().code, ErrorCode::kCancelled);
}

TEST_P(Conformance, TakesALargeBatch) {
  constexpr int kSamples = 70'000;
  Batch batch = OneSample(Start(), "main", 1);
  for (int at = 1; at < kSamples; ++at) {
    batch.samples.push_back(batch.samples[0]);
    batch.samples[at].time += at * 1ms;
    batch.samples[at].value = Value::Sampled(at + 1);
  }
  Write(batch);
  EXPECT_EQ(Sums(), (FoldedSums{{"main", std::int64_t{kSamples} * (kSamples + 1) / 2}}));
  EXPECT_EQ(Must(source().Samples({}, kSamples)).samples.size(), kSamples);
}

}  // namespace
}  // namespace pilotlight::store
