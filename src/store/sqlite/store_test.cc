#include "store/sqlite/store.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <thread>

#include "base/file.h"
#include "store/sqlite/format/files.h"
#include "store/sqlite/format/manifest.h"
#include "store/sqlite/format/series_index.h"
#include "store/testing/model.h"

namespace pilotlight::store {
namespace {

using std::chrono::days;

// A store whose time passes only when the test says so.
class StoreTest : public testing::Test {
 protected:
  void Open() {
    store.reset();
    store = Must(OpenStore(path, options));
  }
  void Advance(Duration span) {
    Pass(span);
    Must(store->Compact());
  }
  void Pass(Duration span) {
    now = now.load() + span;
    uptime = uptime.load() + span;
  }
  void StepClock(Duration span) {
    now = now.load() + span;
    Must(store->Compact());
  }
  FoldedSums Sums(const Query& query = {}) { return SumsByStack(Must(store->Merge(query, {}))); }
  std::vector<std::string> Files(std::string_view suffix) const {
    std::vector<std::string> paths;
    for (const std::string& name : Must(ListDirectory(path))) {
      if (name.ends_with(suffix)) paths.push_back(fmt::format("{}/{}", path, name));
    }
    std::ranges::sort(paths);
    return paths;
  }

  TempDir dir;
  std::string path = dir / "data";
  std::atomic<Time> now = kMidnight;
  std::atomic<Duration> uptime{1h};
  StoreOptions options{.clock = [this] { return now.load(); },
                       .uptime = [this] { return uptime.load(); },
                       .background = false};
  std::unique_ptr<Store> store;
};

// Hard to compress, and about 40 KB.
Batch Bulky(Time time, int number, std::string_view service = "") {
  Batch batch =
      OneSample(time, "", 1, {{"batch", std::to_string(number)}, {"service_name", service}});
  for (int at = 0; at < 2000; ++at) {
    const std::string name = std::to_string(MixHash(number, at << 16));
    batch.samples.push_back(batch.samples[0]);
    batch.samples.back().stack = AddFoldedStack(batch.dictionary, name);
  }
  return batch;
}

void Overwrite(const std::string& path, std::size_t offset, std::size_t size) {
  const UniqueFd fd = Must(OpenFile(path, O_WRONLY));
  ASSERT_EQ(pwrite(fd.get(), std::string(size, 'x').data(), size, offset), size);
}

TEST_F(StoreTest, MatchesTheModelAcrossRollupsRestartsAndExpiry) {
  options.retention = days(4);
  options.raw_retention = days(1);
  Open();
  Generator generator(7, 3h);
  MemoryStore model;
  std::vector<Batch> sent;
  int exact = 0;
  int noted = 0;
  for (int round = 0; round < 60; ++round) {
    const Time horizon = FloorTime(now.load() - *options.retention, 1min);
    for (int count = 0; count < 5; ++count) {
      const Duration late = generator.Within(count == 0 ? days(4) : 1h * 1);
      sent.push_back(generator.MakeBatch(now.load() - late));
      Must(store->Write(sent.back()));
      Must(model.Write(sent.back()));
    }
    const Batch& again = sent[generator.Below(sent.size())];
    if (again.range.from >= horizon) Must(store->Write(again));
    if (generator.Below(4) == 0) Open();

    for (int count = 0; count < 4 && round > 1; ++count) {
      const bool coarse = count % 2 == 0;
      const auto [query, split] = generator.MakeQuery({horizon - 1h, now.load() + 5min}, coarse);
      Query kept = query;
      kept.range.from = std::max(query.range.from, horizon);
      const auto ask = generator.Below(3) == 0 ? &Source::Totals : &Source::Merge;
      const Profile answer = Must((*store.*ask)(query, split));
      if (!answer.notes.empty()) {
        if (noted % 8 == 0) {
          ASSERT_TRUE(AddsUp(*store, horizon + generator.Within(days(3))));
        }
        ASSERT_FALSE(coarse) << answer.notes[0] << Describe(query, split);
        ASSERT_LT(query.range.from, FloorTime(now.load() - *options.raw_retention, 1min));
        ++noted;
        continue;
      }
      ASSERT_TRUE(Same(answer, Must((model.*ask)(kept, split)))) << Describe(query, split);
      ++exact;
    }
    if (generator.Below(3) != 0) Advance(generator.Within(generator.Below(2) == 0 ? 20min : 20h));
  }
  EXPECT_GT(now.load(), kMidnight + days(6));
  EXPECT_GT(exact, 120);
  EXPECT_GT(noted, 20);
  EXPECT_LE(Files(".rollup").size(), 4 + 12);
}

TEST_F(StoreTest, SaysWhenDetailIsNoLongerKept) {
  Open();
  Must(store->Write(OneSample(kMidnight + 20s, "main", 6, {{"tid", "9"}, {"host", "a"}})));
  Advance(days(4));
  EXPECT_TRUE(Files(".samples").empty());
  EXPECT_TRUE(Must(store->Merge({.selector = Where("host='a'")}, {.step = 1min})).notes.empty());

  const Profile rounded = Must(store->Merge({.range = {kMidnight + 10s, kMidnight + 30s}}, {}));
  EXPECT_EQ(SumsByStack(rounded), (FoldedSums{{"main", 2}}));
  EXPECT_TRUE(rounded.notes.at(0).contains("rounded to whole minutes"));
  const Profile by_thread = Must(store->Merge({.selector = Where("tid='9'")}, {}));
  EXPECT_TRUE(by_thread.notes.at(0).contains("nor are their labels tid"));
  EXPECT_TRUE(Must(store->Samples({}, 10)).range.empty());
}

TEST_F(StoreTest, SteadyUseStaysFlatAtAnyStepOnceSingleSamplesAreGone) {
  Open();
  for (Time time = kMidnight + 20s; time < kMidnight + 5min; time += 10s) {
    Batch batch = OneSample(time, "main", 1000);
    batch.samples[0].span = 10s;
    batch.samples.push_back(batch.samples[0]);
    batch.samples[1].type = batch.AddType(*KnownType("heap"));
    Must(store->Write(batch));
  }
  Advance(days(4));
  const Split split{.step = 15s, .spread = true, .coverage = true};
  const Profile cpu = Must(store->Totals({"cpu", {}, {kMidnight + 75s, kMidnight + 285s}}, split));
  EXPECT_EQ(cpu.rows.size(), 14);
  for (const Profile::Row& row : cpu.rows) EXPECT_EQ(row.value.sum, 1500);
  const Profile heap = Must(store->Totals({"heap"}, split));
  EXPECT_EQ(heap.rows.size(), 19);
  for (const Profile::Row& row : heap.rows) EXPECT_EQ(row.value.sum, 1000);
  EXPECT_EQ(heap.covered, (std::vector<TimeRange>{{kMidnight + 20s, kMidnight + 5min}}));
}

TEST_F(StoreTest, KeepsALongSampleWholeAndExactForTheWholeRetention) {
  Open();
  Batch batch = OneSample(kMidnight - days(30) - 1h, "main", days(30) / 1s);
  batch.samples[0].span = days(30);
  Must(store->Write(batch));
  Advance(days(4));
  for (const std::string& file : Files(".rollup")) {
    Database rollup = Must(Database::Open(file, Database::Mode::kRead));
    EXPECT_EQ(Must(rollup.Integer("SELECT count(*) FROM chunks")), 1);
  }
  const Time midnight = kMidnight - days(10);
  EXPECT_EQ(Sums({.range = {midnight - 3s, midnight + 4s}}), (FoldedSums{{"main", 7}}));
  EXPECT_EQ(Must(store->Samples({}, 9)).samples.size(), 1);
}

TEST_F(StoreTest, AWrongClockNeitherExpiresNorHidesNorRefusesAnything) {
  Open();
  std::int64_t written = 0;
  const auto write_and_check = [&](Time time) {
    Must(store->Write(OneSample(time, "main", 1, {{"tid", "9"}})));
    Advance(1h);
    EXPECT_EQ(Sums({.selector = Where("tid='9'")}), (FoldedSums{{"main", ++written}}));
  };
  write_and_check(kMidnight);
  StepClock(days(400));
  write_and_check(now);        // From a capture that shares the clock,
  write_and_check(kMidnight);  // and from a sender that does not.
  store.reset();
  now = now.load() + days(400);
  Open();
  write_and_check(now);
  StepClock(-days(1200));
  write_and_check(now);
  write_and_check(kMidnight);
  StepClock(days(400));
  write_and_check(now);
}

TEST_F(StoreTest, KeepsSingleSamplesOnceTheFastClockThatItBeganWithIsCorrected) {
  now = kMidnight + days(30);
  Open();
  Must(store->Write(OneSample(now.load() - days(4) + 20s, "ahead", 60)));
  StepClock(0s);
  StepClock(-days(30));
  Must(store->Write(OneSample(now.load() - 10min, "right", 1, {{"tid", "7"}})));
  Advance(1h);
  EXPECT_EQ(Sums({.selector = Where("tid='7'")}), (FoldedSums{{"right", 1}}));
  EXPECT_EQ(Sums({.range = {.to = kMidnight + days(26) + 30s}}),
            (FoldedSums{{"ahead", 30}, {"right", 1}}));
}

TEST_F(StoreTest, LosesNothingToAnOlderManifest) {
  namespace fs = std::filesystem;
  std::int64_t written = 0;
  for (const bool with_backup : {false, true}) {
    for (const bool compacted : {false, true}) {
      Open();
      Must(store->Compact());
      store.reset();
      fs::copy_file(ManifestPath(path), dir / "old", fs::copy_options::overwrite_existing);
      Open();
      Must(store->Write(OneSample(now, "main", 1)));
      if (compacted) Must(store->Compact());
      store.reset();
      fs::copy_file(dir / "old", ManifestPath(path), fs::copy_options::overwrite_existing);
      if (with_backup) {
        fs::copy_file(dir / "old", path + "/manifest.backup", fs::copy_options::overwrite_existing);
      }
      Open();
      ASSERT_EQ(Sums(), (FoldedSums{{"main", ++written}})) << with_backup << compacted;
    }
  }
}

TEST_F(StoreTest, CountsARetryOnceThoughItTakesALaterTime) {
  const auto send = [this] {
    Batch batch = OneSample(now.load(), "pushed", 5);
    batch.id = {1, 2};
    Must(store->Write(batch));
  };
  Open();
  send();
  for (const Duration outage : std::initializer_list<Duration>{61s, 3h, days(2)}) {
    Open();
    Advance(outage);
    send();
    EXPECT_EQ(Sums(), (FoldedSums{{"pushed", 5}}));
  }
}

TEST_F(StoreTest, ExpiresAgainAfterItWasOff) {
  options.retention = days(10);
  Open();
  Must(store->Write(OneSample(now, "before", 1)));
  store.reset();
  now = now.load() + days(40);
  uptime = 1min;
  Open();
  Must(store->Write(OneSample(now, "after", 1)));
  Advance(days(9));
  EXPECT_EQ(Sums(), (FoldedSums{{"before", 1}, {"after", 1}}));
  Advance(days(1) + 1min);
  EXPECT_EQ(Sums(), FoldedSums());
}

TEST_F(StoreTest, KeepsLateNamesForAsLongAsTheirBinaryHasSamples) {
  options.retention = days(2);
  Open();
  const auto run = [&](std::string_view file_id) {
    Batch batch = OneSample(now, "", 1);
    const BinaryId binary = batch.dictionary.AddBinary(file_id, "/app");
    batch.samples[0].stack = batch.dictionary.AddStack(
        {{{batch.dictionary.AddFrame({FrameKind::kNative, binary, 16})}}});
    Must(store->Write(batch));
  };
  for (const char* id : {"running", "retired"}) Must(store->AddNames({id, {{16, {{id}}}}}));
  for (int day = 0; day < 6; ++day) {
    run("running");
    Advance(days(1));
  }
  run("retired");
  EXPECT_EQ(Sums(), (FoldedSums{{"running", 2}, {"app+0x10", 1}}));
}

TEST_F(StoreTest, DropsALabelOnlyFromTheHourInWhichItHasTooManyValues) {
  Open();
  for (int hour = 0; hour < 24; ++hour) {
    // The busy hour passes the limit only once its two heads are merged.
    for (int head = 0; head < (hour == 5 ? 2 : 1); ++head) {
      Batch batch = OneSample(now, "main", 1);
      batch.samples.resize(hour == 5 ? 600 : 100, batch.samples[0]);
      for (int at = 0; Sample & sample : batch.samples) {
        sample.labels =
            batch.dictionary.AddLabels({{"job", fmt::format("{}-{}-{}", hour, head, at++)}});
      }
      Must(store->Write(batch));
      Must(store->Compact());
    }
    Advance(1h);
  }
  Advance(days(4));
  ASSERT_EQ(Files(".rollup").size(), 1);
  EXPECT_EQ(Sums({.selector = Where("job!=''")}), (FoldedSums{{"main", 2300}}));
  EXPECT_EQ(Sums(), (FoldedSums{{"main", 3500}}));
}

TEST_F(StoreTest, ASnapshotStaysAsItWasThroughWritesCompactionAndExpiry) {
  Open();
  Generator generator(11);
  MemoryStore model;
  for (int count = 0; count < 8; ++count) {
    const Batch batch = generator.MakeBatch(now.load() - count * 10min);
    Must(store->Write(batch));
    Must(model.Write(batch));
    if (count == 3) Must(store->Compact());
  }
  const auto reader = Must(OpenStoreSource(path));
  std::vector snapshots{Must(store->TakeSnapshot()), Must(reader->TakeSnapshot())};
  Must(store->AddNames({"ab12", {{0x1000, {{"named_later"}}}}}));
  for (const Duration span : {Duration(1h), Duration(days(1)), Duration(days(100)), 0ns}) {
    Must(store->Write(generator.MakeBatch(now.load() - 1min)));
    for (const auto& snapshot : snapshots) {
      ASSERT_TRUE(SameAnswers(*snapshot, model, {}, {.step = 1min, .spread = true}));
    }
    Advance(span);
  }
  snapshots.clear();
  Advance(days(100));
  EXPECT_EQ(Files(".head").size() + Files(".rollup").size() + Files(".samples").size(), 0);
}

TEST_F(StoreTest, ChargesAQueryAboutWhatItTakes) {
  Open();
  for (int number = 0; number < 40; ++number) {
    Must(store->Write(Bulky(now, number, std::to_string(number))));
  }
  const auto fits = [&](std::size_t bytes) {
    MemoryBudget budget(bytes, 1);
    MemoryAccount account(budget, {});
    const Result<Profile> profile = store->Merge({.memory = &account}, {});
    EXPECT_TRUE(profile || profile.error().code == ErrorCode::kTooLarge);
    return profile.has_value();
  };
  const auto allocated = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const std::size_t before = allocated();
  const Profile profile = Must(store->Merge({}, {}));
  const std::size_t held = allocated() - before;
  if (held == 0) GTEST_SKIP() << "a sanitizer has replaced the allocator";
  EXPECT_FALSE(fits(held * 9 / 10));
  EXPECT_TRUE(fits(held * 3 / 2));
}

TEST_F(StoreTest, RefusesWhatItWouldNotKeepAndFreesWhatExpires) {
  Open();
  EXPECT_TRUE(FailsWith(store->Write(OneSample(kMidnight - days(91), "old", 1)),
                        "older than the retention of 90d"));
  EXPECT_TRUE(FailsWith(store->Write(OneSample(kMidnight + days(2), "new", 1)), "clock"));
  Must(store->Write(Bulky(kMidnight - days(89), 1)));
  Advance(1h);
  EXPECT_EQ(Files(".rollup").size(), 1);
  Advance(days(1));
  EXPECT_EQ(Sums(), FoldedSums());
  EXPECT_EQ(store->Stats().partitions, 0);
  EXPECT_TRUE(Files(".rollup").empty());
}

TEST_F(StoreTest, DropsTheOldestToKeepToItsDiskLimit) {
  options.max_disk = 2 << 20;
  Open();
  constexpr int kBatches = 100;
  for (int number = 0; number < kBatches; ++number) {
    Pass(10min);
    Must(store->Write(Bulky(now, number)));
    ASSERT_LE(store->Stats().disk_bytes, *options.max_disk);
  }
  EXPECT_GT(store->Stats().partitions_dropped_for_space, 0);
  const Profile kept = Must(store->Totals({}, {.step = 10min}));
  ASSERT_GT(kept.rows.size(), 10);
  for (const Profile::Row& row : kept.rows) {
    EXPECT_GT(row.block, now.load() - kept.rows.size() * 10min);
    EXPECT_EQ(row.value.count, 2001);
  }
}

TEST_F(StoreTest, ShortLivedLabelsAddNoSeriesAndNoRollupRows) {
  Open();
  for (int number = 0; number < 20; ++number) {
    Batch batch = OneSample(kMidnight + number * 1s, "main", 1);
    batch.samples.resize(100, batch.samples[0]);
    for (int at = number * 100; Sample & sample : batch.samples) {
      const std::string unique = std::to_string(at++);
      sample.labels = batch.dictionary.AddLabels(
          {{"host", "a"}, {"pid", std::to_string(number)}, {"span_id", unique}, {"user", unique}});
    }
    Must(store->Write(batch));
  }
  Advance(1h);
  EXPECT_EQ(Sums({.selector = Where("user='150'")}), (FoldedSums{{"main", 1}}));
  Partition rollup = Must(Partition::Open(Files(".rollup").at(0), Database::Mode::kRead));
  EXPECT_EQ(Must(rollup.ReadSeries()).size(), 1);
  EXPECT_EQ(Must(rollup.ReadDroppedLabels()), (std::set<std::string>{"pid", "span_id", "user"}));
  EXPECT_LT(Must(rollup.database().Integer("SELECT sum(length(data)) FROM chunks")), 500);
}

TEST_F(StoreTest, SetsADamagedPartitionAsideAndOpensTheRest) {
  Open();
  Must(store->Write(Bulky(kMidnight - days(1), 1)));
  Must(store->Write(OneSample(kMidnight, "sound", 1)));
  Advance(days(4));
  const std::string victim = Files(".rollup").at(0);
  Overwrite(victim, FileSize(victim) * 3 / 4, 5000);
  for (int pass = 0; pass < 2; ++pass) {
    const Profile profile = Must(store->Merge({}, {}));
    EXPECT_EQ(SumsByStack(profile), (FoldedSums{{"sound", 1}}));
    EXPECT_TRUE(profile.notes.at(0).contains(victim + " is damaged"));
    Advance(1s);
    Open();
  }
  EXPECT_EQ(Files(".damaged"), std::vector{victim + ".damaged"});
  EXPECT_EQ(store->Stats().damaged_partitions, 1);
}

TEST_F(StoreTest, RebuildsADamagedRollupFromItsSamples) {
  Open();
  Generator generator(12, 20h);
  MemoryStore model;
  for (int count = 0; count < 12; ++count) {
    const Batch batch = generator.MakeBatch(kMidnight - 3min + count * 30s);
    Must(store->Write(batch));
    Must(model.Write(batch));
    if (count % 4 == 3) Must(store->Compact());
  }
  for (const std::string& rollup : Files(".rollup")) Overwrite(rollup, 0, 100);
  EXPECT_FALSE(Must(store->Merge({}, {})).notes.empty());
  Must(store->Compact());
  EXPECT_TRUE(SameAnswers(*store, model, {}, {}));
  EXPECT_EQ(store->Stats().damaged_partitions, 0);
}

TEST_F(StoreTest, RepairsAHeadWhoseStartWasOverwritten) {
  Open();
  Must(store->Write(Bulky(now, 1)));
  Overwrite(Files(".head").at(0), 0, 4096);
  EXPECT_EQ(store->Write(Bulky(now, 2)).error().code, ErrorCode::kUnavailable);
  EXPECT_FALSE(store->Health());
  Must(store->Write(Bulky(now, 2)));
  for (int pass = 0; pass < 2; ++pass) Must(store->Compact());
  const Profile profile = Must(store->Merge({}, {}));
  EXPECT_EQ(profile.Total().count, 4002);
  EXPECT_TRUE(profile.notes.empty() && store->Health());
}

TEST_F(StoreTest, AggregatesAndTheLabelIndexChangeNoAnswer) {
  Open();
  Generator generator(13);
  MemoryStore model;
  const TimeRange around{kMidnight - 20min, kMidnight + 10min};
  for (int count = 0; count < 160; ++count) {
    // Many pods at once before midnight, and one after the other from then on.
    Batch batch = generator.MakeBatch(count < 120 ? kMidnight - 6min + generator.Within(2min)
                                                  : kMidnight + (count - 120) * 4min);
    for (Sample& sample : batch.samples) {
      sample.labels = batch.dictionary.AddLabels(
          {{"pod", std::to_string(count)}, {"version", count % 2 == 0 ? "1" : ""}}, sample.labels);
    }
    Must(store->Write(batch));
    Must(model.Write(batch));
    if (count % 70 == 69) Must(store->Compact());
  }
  Advance(days(1));
  std::set<bool> minute_stacks;
  for (const std::string& file : Files(".rollup")) {
    Partition rollup = Must(Partition::Open(file, Database::Mode::kRead));
    for (const SeriesGroup& group : Must(ReadSeriesGroups(rollup, ""))) {
      if (group.omitted.contains("pod")) minute_stacks.insert(group.has_minute_stacks);
    }
  }
  EXPECT_EQ(minute_stacks.size(), 2);
  for (const char* more : {"", "version='1'", "version=''", "pod='7'", "pod=~'1.*'", "pod!='7'"}) {
    for (int count = 0; count < 5; ++count) {
      auto [query, split] = generator.MakeQuery(around, count != 0);
      if (count == 1) query.range = {};
      for (const Matcher& matcher : Where(more).matchers)
        query.selector.matchers.push_back(matcher);
      ASSERT_TRUE(SameAnswers(*store, model, query, split)) << more;
    }
  }
}

TEST_F(StoreTest, HandsOverALargeAnswerInPartsThatAddUp) {
  Open();
  for (int number = 0; number < 40; ++number) {
    Must(store->Write(Bulky(now, number, std::to_string(number))));
  }
  MemoryBudget budget(14 << 20, 1);
  MemoryAccount account(budget, {});
  EXPECT_FALSE(store->Merge({.memory = &account}, {}));
  FoldedSums sums;
  TimeRange range;
  Must(store->MergeInParts({.memory = &account}, {}, [&](const Profile& part, bool first) {
    EXPECT_EQ(first, sums.empty());
    for (const auto& [stack, sum] : SumsByStack(part)) sums[stack] += sum;
    range = part.range;
    return Result<>();
  }));
  EXPECT_TRUE(sums == Sums());
  EXPECT_EQ(range, Must(store->Totals({}, {})).range);
}

TEST_F(StoreTest, LosesNothingWithEitherCopyOfItsManifest) {
  options.retention = days(365);
  Open();
  options.retention.reset();
  Batch batch = OneSample(kMidnight - days(200), "", 1);
  const BinaryId binary = batch.dictionary.AddBinary("ab12", "/app");
  batch.samples[0].stack =
      batch.dictionary.AddStack({{{batch.dictionary.AddFrame({FrameKind::kNative, binary, 16})}}});
  Must(store->AddNames({"ab12", {{16, {{"named"}}}}}));
  std::int64_t written = 0;
  for (const bool running : {true, false}) {
    for (const std::string& file : {ManifestPath(path), path + "/manifest.backup"}) {
      for (const int how : {0, 1, 2}) {
        Must(store->Write(batch));
        // Its pins keep files on the disk that are no longer part of the store.
        const auto reader = Must(OpenStoreSource(path));
        const auto pinned = Must(reader->TakeSnapshot());
        Must(store->Compact());
        if (!running) store.reset();
        if (how == 0) Overwrite(file, 0, 100);
        if (how == 1) Overwrite(file, 4096, FileSize(file) - 4096);
        if (how == 2) unlink(file.c_str());
        if (!running) Open();
        Must(store->Write(batch));
        ASSERT_EQ(Sums(), (FoldedSums{{"named", written += 2}})) << running << file << how;
        EXPECT_TRUE(store->Health());
      }
    }
  }
}

TEST_F(StoreTest, OpensWithADamagedHeadAndRebuildsADamagedManifest) {
  Open();
  Must(store->Write(OneSample(kMidnight, "rolled", 1)));
  Advance(1h);
  Must(store->Write(OneSample(now, "lost", 1)));
  Open();
  Must(store->Write(OneSample(now, "fresh", 1)));
  store.reset();
  Overwrite(Files(".head").at(0), 4096, 8192);
  Open();
  EXPECT_EQ(Sums(), (FoldedSums{{"fresh", 1}, {"rolled", 1}}));
  store.reset();
  Overwrite(ManifestPath(path), 0, 100);
  unlink((path + "/manifest.backup").c_str());
  EXPECT_TRUE(FailsWith(OpenStoreSource(path), "rebuilds it"));
  Open();
  Advance(1s);
  EXPECT_EQ(Sums(), (FoldedSums{{"fresh", 1}, {"rolled", 1}}));
  EXPECT_EQ(Must(store->Samples({}, 9)).samples.size(), 2);
  EXPECT_EQ(Files(".damaged").size(), 2);
}

TEST_F(StoreTest, RefusesANewerFormatByName) {
  Open();
  store.reset();
  Must(Must(Database::Open(ManifestPath(path), Database::Mode::kScratch))
           .RunScript("PRAGMA user_version = 7"));
  EXPECT_TRUE(FailsWith(OpenStore(path), "has format 7"));
  EXPECT_TRUE(FailsWith(OpenStoreSource(path), "upgrade Pilotlight"));
}

TEST_F(StoreTest, HasOneWriterThroughWhichOthersWrite) {
  path += "/" + std::string(150, 'x');  // Longer than a socket's address.
  now = Now();
  options.retention = days(1);
  Open();
  EXPECT_TRUE(IsStore(path));
  EXPECT_FALSE(IsStore(dir.path()));
  EXPECT_TRUE(FailsWith(OpenStore(path), "already writing"));
  auto sink = Must(OpenStoreSink(path));
  Must(sink->Write(OneSample(now, "forwarded", 1)));
  Must(sink->AddNames({"ab", {{1, {{"name"}}}}}));
  EXPECT_EQ(store->Stats().batches_written, 1);
  const Batch old = OneSample(now.load() - days(2), "old", 1);
  EXPECT_TRUE(FailsWith(sink->Write(old), "retention of 1d"));

  store.reset();
  Must(sink->Write(OneSample(now, "direct", 1)));
  EXPECT_TRUE(FailsWith(sink->Write(old), "retention of 1d"));
  sink.reset();
  Open();
  EXPECT_EQ(Sums(), (FoldedSums{{"direct", 1}, {"forwarded", 1}}));
  for (const std::string& file : Files("")) {
    struct stat status{};
    EXPECT_TRUE(stat(file.c_str(), &status) == 0 && (status.st_mode & 077) == 0) << file;
  }
}

TEST_F(StoreTest, AReaderSeesEveryAcknowledgedBatchOnceWhileFilesAreReplaced) {
  Open();
  Must(store->Write(OneSample(kMidnight - 1h, "main", 1)));
  std::atomic<std::int64_t> acknowledged = 1;
  const std::jthread writer([&] {
    for (; acknowledged < 60; ++acknowledged) {
      EXPECT_TRUE(store->Write(OneSample(kMidnight - acknowledged.load() * 1s, "main", 1)));
      if (acknowledged % 3 == 0) std::ignore = store->Compact();
    }
  });
  const auto reader = Must(OpenStoreSource(path));
  for (std::int64_t before = 0; before < 60;) {
    before = acknowledged;
    const Profile profile = Must(reader->Merge({.range = {.to = kMidnight - 1ms}}, {}));
    ASSERT_TRUE(profile.notes.empty()) << profile.notes[0];
    ASSERT_GE(SumsByStack(profile)["main"], before);
    ASSERT_LE(SumsByStack(profile)["main"], acknowledged + 1);
  }
}

// Runs `body` with a small file system on `directory`. False if that cannot be mounted.
bool OnSmallDisk(const std::string& directory, const std::function<void()>& body) {
  bool mounted = false;
  // A thread can have mounts of its own, which end with it.
  std::jthread([&] {
    mounted = unshare(CLONE_NEWNS) == 0 &&
              mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
              mount("tmpfs", directory.c_str(), "tmpfs", 0, "size=4m") == 0;
    if (mounted) body();
  }).join();
  return mounted;
}

TEST_F(StoreTest, LeavesAReserveByDroppingSingleSamplesAndThenByStopping) {
  const bool mounted = OnSmallDisk(dir.path(), [&] {
    Open();
    std::uint64_t written = 0;
    Result<> result;
    for (; (result = store->Write(Bulky(now, written))); ++written) {
      Pass(1min);
      ASSERT_GT(DiskSpaceAt(path).available, 200 << 10);
    }
    EXPECT_EQ(result.error().system_error, ENOSPC);
    EXPECT_EQ(store->Health().error().system_error, ENOSPC);
    EXPECT_GT(store->Stats().partitions_dropped_for_space, 0);
    EXPECT_TRUE(Files(".samples").empty());
    EXPECT_EQ(Must(store->Totals({}, {})).Total().count, written * 2001);
    Advance(days(91));
    EXPECT_TRUE(store->Health());
    store.reset();
  });
  if (!mounted) GTEST_SKIP() << "mounting a small file system needs root";
}

TEST_F(StoreTest, RefusesWritesOnAFullDiskServesReadsAndRecovers) {
  const bool mounted = OnSmallDisk(dir.path(), [&] {
    Open();
    Must(store->Write(Bulky(now, 0)));
    EXPECT_FALSE(WriteAll(Must(CreateFile(dir / "ballast")).get(), std::string(4 << 20, 'x')));
    for (int pass = 0; pass < 2; ++pass) {
      for (int attempt = 0; attempt < 3; ++attempt) {
        const Result<> refused = store->Write(Bulky(now, 1));
        EXPECT_TRUE(FailsWith(refused, "No space left") &&
                    refused.error().code == ErrorCode::kUnavailable);
      }
      EXPECT_FALSE(store->Compact());
      EXPECT_EQ(Must(store->Merge({}, {})).Total().count, 2001);
      if (pass == 0) Open();
    }
    unlink((dir / "ballast").c_str());
    Must(store->Write(Bulky(now, 1)));
    Advance(1h);
    EXPECT_EQ(Must(store->Merge({}, {})).Total().count, 4002);
    store.reset();
  });
  if (!mounted) GTEST_SKIP() << "mounting a small file system needs root";
}

constexpr int kPushers = 4;
using Progress = std::array<std::atomic<std::uint32_t>, kPushers>;  // Batches acknowledged.

// Each pusher begins with its first batch that was not acknowledged, as an agent would.
[[noreturn]] void PushUntilKilled(const std::string& path, const StoreOptions& options,
                                  Progress& progress) {
  const auto store = OpenStore(path, options);
  if (!store) _exit(1);
  for (int pusher = 0; pusher < kPushers; ++pusher) {
    std::thread([&, pusher] {
      for (auto& number = progress[pusher];; ++number) {
        const std::string name = fmt::format("{};{}", pusher, number.load());
        Batch batch = OneSample(kMidnight - number.load() % 100 * 1s + 50s, name, 1);
        batch.id = Hash128::Of(name);
        if (!(*store)->Write(batch)) _exit(1);
      }
    }).detach();
  }
  while ((*store)->Compact()) std::this_thread::sleep_for(5ms);
  _exit(1);
}

TEST_F(StoreTest, KillsLoseNothingAcknowledgedAndDoubleNothing) {
  const char* asked = std::getenv("PILOTLIGHT_KILLS");
  const int kills = asked != nullptr ? ParseNumber<int>(asked).value() : 25;
  auto& progress = *new (mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Progress();
  Generator generator(3);
  for (int round = 0; round < kills; ++round) {
    const std::uint32_t before = progress[0];
    const pid_t child = fork();
    if (child == 0) PushUntilKilled(path, options, progress);
    int status = 0;
    // Most kills wait until the store is at work; the rest hit it as it starts.
    while (round % 5 != 4 && progress[0] == before && waitpid(child, &status, WNOHANG) == 0) {
      std::this_thread::sleep_for(1ms);
    }
    std::this_thread::sleep_for(generator.Below(round % 5 != 4 ? 60'000 : 5000) * 1us);
    ASSERT_EQ(status, 0);
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    ASSERT_TRUE(WIFSIGNALED(status));

    const Profile profile = Must(Must(OpenStoreSource(path))->Merge({}, {}));
    ASSERT_TRUE(profile.notes.empty()) << profile.notes[0];
    FoldedSums sums = SumsByStack(profile);
    for (int pusher = 0; pusher < kPushers; ++pusher) {
      for (std::uint32_t number = 0; number <= progress[pusher]; ++number) {
        const auto found = sums.extract(fmt::format("{};{}", pusher, number));
        ASSERT_TRUE(found ? found.mapped() == 1 : number == progress[pusher]) << number;
      }
    }
    ASSERT_EQ(sums, FoldedSums());
  }
}

}  // namespace
}  // namespace pilotlight::store
