// Recordings as files, and the bytes of the stored and the wire format.

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/file.h"
#include "profile/batch_codec.h"
#include "store/sqlite/format/compression.h"
#include "store/sqlite/format/files.h"
#include "store/sqlite/format/partition.h"
#include "store/sqlite/recording.h"
#include "store/sqlite/store.h"
#include "store/testing/model.h"

namespace pilotlight::store {
namespace {

FoldedSums SumsIn(const std::string& path) {
  return SumsByStack(Must(Must(OpenRecording(path))->Merge({}, {})));
}

void Record(const std::string& path, std::string_view folded) {
  Must(Must(CreateRecording(path))->Write(OneSample(kMidnight, folded, 1)));
}

TEST(Recording, ReplacesAnOlderOneOnlyOnceItHasStarted) {
  const TempDir dir;
  const std::string path = dir / "a.pilot";
  Record(path, "old");
  Must(CreateRecording(path));
  const auto sink = Must(CreateRecording(path));
  EXPECT_EQ(SumsIn(path), (FoldedSums{{"old", 1}}));
  Must(sink->Write(OneSample(kMidnight, "new", 1)));
  EXPECT_EQ(SumsIn(path), (FoldedSums{{"new", 1}}));
  EXPECT_TRUE(FailsWith(CreateRecording(path), "still being recorded"));
  Must(sink->Finish());
  Must(Must(OpenRecordingSink(path))->Write(OneSample(kMidnight, "added", 1)));
  EXPECT_EQ(SumsIn(path), (FoldedSums{{"added", 1}, {"new", 1}}));

  using Files = std::filesystem::directory_iterator;
  EXPECT_EQ(std::distance(Files(dir.path()), Files()), 1);
  struct stat status{};
  EXPECT_TRUE(stat(path.c_str(), &status) == 0 && (status.st_mode & 0777) == 0600);
}

TEST(Recording, ASnapshotStaysAsItWasWhileTheFileGrowsAndIsReplaced) {
  const TempDir dir;
  const auto sink = Must(CreateRecording(dir / "a.pilot"));
  Must(sink->Write(OneSample(kMidnight, "first", 1)));
  const auto source = Must(OpenRecording(dir / "a.pilot"));
  const auto snapshot = Must(source->TakeSnapshot());
  const Profile before = Must(snapshot->Merge({}, {}));
  Must(sink->Write(OneSample(kMidnight + 1ms, "second", 1)));
  EXPECT_TRUE(Same(Must(snapshot->Merge({}, {})), before));
  Must(sink->Finish());
  EXPECT_TRUE(Same(Must(snapshot->Merge({}, {})), before));
  EXPECT_EQ(Must(source->Merge({}, {})).rows.size(), 2);
}

TEST(Recording, LeavesLinksAndOtherFilesAlone) {
  const TempDir dir;
  Must(WriteAll(Must(CreateFile(dir / "notes")).get(), "precious"));
  ASSERT_EQ(symlink("notes", (dir / "link").c_str()), 0);
  EXPECT_TRUE(FailsWith(CreateRecording(dir / "notes"), "is not a recording"));
  EXPECT_TRUE(FailsWith(CreateRecording(dir / "link"), "a link"));
  EXPECT_TRUE(FailsWith(CreateRecording(dir.path()), "not a regular file"));
  EXPECT_TRUE(FailsWith(CreateRecording(dir / "no/a.pilot"), "No such file"));
  EXPECT_TRUE(FailsWith(OpenRecording(dir / "notes"), "is not a recording"));

  ASSERT_EQ(symlink("notes", (dir / "a.pilot-journal").c_str()), 0);
  Record(dir / "a.pilot", "main");
  EXPECT_EQ(Must(ReadFile(dir / "notes")), "precious");
}

// Runs `body` in a child process, and gives its wait status.
template <class Body>
int InChild(Body body) {
  const pid_t child = fork();
  if (child == 0) _exit(body() ? 0 : 1);
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

TEST(Recording, OpensUpToItsLastCommitAfterAKillAlsoWithoutTheRightToWrite) {
  const TempDir dir;
  const std::string path = dir / "a.pilot";
  Record(path, "committed");
  InChild([&] {
    Database database = Must(Database::Open(path, Database::Mode::kDurable));
    // Too much for the cache, so the file itself is changed before the commit.
    Must(database.RunScript(
        "BEGIN; DELETE FROM chunks; INSERT INTO names (data) VALUES (zeroblob(4000000))"));
    return raise(SIGKILL);
  });
  ASSERT_GT(FileSize(JournalOf(path)), 0);

  const FoldedSums expected{{"committed", 1}};
  for (const std::string& file : {path, JournalOf(path)}) chmod(file.c_str(), 0444);
  chmod(dir.path().c_str(), 0555);
  constexpr uid_t kNobody = 65534;
  EXPECT_EQ(
      InChild([&] { return (geteuid() != 0 || setuid(kNobody) == 0) && SumsIn(path) == expected; }),
      0);
  chmod(dir.path().c_str(), 0700);
  for (const std::string& file : {path, JournalOf(path)}) chmod(file.c_str(), 0600);
  EXPECT_GT(FileSize(JournalOf(path)), 0);
  EXPECT_EQ(SumsIn(path), expected);
}

// Calls `check` on the bytes cut short at every length, and with every byte changed.
template <class Check>
void Mangle(const std::string& bytes, Check check) {
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    EXPECT_FALSE(check(bytes.substr(0, at))) << at;
    for (const int bits : {0x01, 0x80, 0x7f}) {
      std::string changed = bytes;
      changed[at] = static_cast<char>(changed[at] ^ bits);
      check(changed);
    }
  }
}

TEST(Chunk, DecodesOnlyToRowsThatHoldTogether) {
  ChunkBuilder builder;
  Generator generator(5);
  for (const Sample& sample : generator.MakeBatch(kMidnight).samples) {
    builder.Add(sample.time, "", Index(sample.stack) * 50, {sample.value, sample.span, 1});
  }
  std::string plain;
  ASSERT_TRUE(Decompress(builder.Take().rows, SIZE_MAX, plain));
  Mangle(plain, [](const std::string& bytes) {
    Chunk chunk;
    if (!chunk.DecodeLabels("") || !chunk.DecodeRows(CompressText(bytes))) return false;
    EXPECT_EQ(chunk.runs.back().end, chunk.stacks.size());
    EXPECT_LE(std::ranges::max(chunk.stacks), chunk.largest_stack);
    EXPECT_LT(std::ranges::max(chunk.amount_ids), chunk.amounts.size());
    return true;
  });
}

TEST(BatchCodec, KeepsEveryMessageAsItIs) {
  Generator generator(2);
  for (int count = 0; count < 30; ++count) {
    const Batch batch = generator.MakeBatch(kMidnight + 1ns);
    const Batch copy = Must(DecodeBatch(EncodeBatch(batch)));
    EXPECT_TRUE(copy.id == batch.id && copy.types == batch.types);
    EXPECT_TRUE(Same(copy, batch));
    EXPECT_TRUE(
        std::ranges::equal(copy.samples, batch.samples, {}, &Sample::value, &Sample::value));
  }
  const Names names{"ab", {{UINT64_MAX, {{"f", "a.c", 3, 1}, {"g"}}}, {2, {}}}};
  EXPECT_EQ(Must(DecodeNames(EncodeNames(names))), names);
}

TEST(BatchCodec, RefusesMalformedNewerAndOversizedMessages) {
  std::string bytes = EncodeBatch(Generator(5).MakeBatch(kMidnight));
  Mangle(bytes, [](const std::string& mangled) {
    const Result<Batch> batch = DecodeBatch(mangled);
    EXPECT_TRUE(!batch || Same(Must(DecodeBatch(EncodeBatch(*batch))), *batch));
    return batch.has_value();
  });
  EXPECT_EQ(DecodeBatch(bytes, 200).error().code, ErrorCode::kTooLarge);
  EXPECT_TRUE(FailsWith(DecodeNames(bytes), "not a Pilotlight list of names"));
  bytes[4] = 2;
  EXPECT_TRUE(FailsWith(DecodeBatch(bytes), "has format 2"));
}

// The recording and the store in tests/fixtures/format-1 were written from these. None of those
// files may ever change; a new format adds a folder.
std::vector<Batch> FixtureBatches() {
  std::vector<Batch> batches;
  const std::string bytes = Must(ReadFile("tests/fixtures/format-1/batches.bin"));
  for (ByteReader in(bytes); !in.rest().empty();) batches.push_back(Must(DecodeBatch(in.String())));
  return batches;
}

TEST(Fixtures, WhatFormatOneStoredStillOpensWhole) {
  MemoryStore model;
  for (const Batch& batch : FixtureBatches()) Must(model.Write(batch));
  const Names names{"ab12", {{0x1000, {{"named_later", "late.c", 4, 2}}}}};
  Must(model.AddNames(names));
  const Value total = Must(model.Totals({}, {})).Total();
  EXPECT_EQ(FormatDecimal(total.sum), "71318919564030771493");
  EXPECT_EQ(total.count, 193);

  const TempDir dir;
  std::filesystem::copy("tests/fixtures/format-1", dir.path(),
                        std::filesystem::copy_options::recursive);
  Partition head = Must(Partition::Open(dir / "store/00000004.head", Database::Mode::kRead));
  // What that release rolled up stays where it counted it: a sum whole at its start.
  MemoryStore rolled_model;
  for (Batch& batch : FixtureBatches()) {
    batch.range = Must(CheckBatch(batch));
    for (Sample& sample : batch.samples) {
      const bool is_sum = batch.types[sample.type].aggregation == Aggregation::kSum;
      if (is_sum && !Must(head.HasBatch(batch.id))) sample.span = {};
    }
    Must(rolled_model.Write(batch));
  }
  Must(rolled_model.AddNames(names));
  const auto check = [&](Source& source) {
    Generator generator(4);
    ASSERT_TRUE(SameAnswers(source, model, {}, {.all_labels = true}));
    for (int count = 0; count < 15; ++count) {
      auto [query, split] = generator.MakeQuery({kMidnight - 1h, kMidnight + 1h}, false);
      split.coverage = false;
      ASSERT_TRUE(Same(Must(source.Merge(query, split)), Must(rolled_model.Merge(query, split))))
          << Describe(query, split);
      ASSERT_TRUE(AddsUp(source, kMidnight + generator.Within(1h)));
    }
  };
  const auto recording = Must(OpenRecording(dir / "recording.pilot"));
  Generator generator(4);
  for (int count = 0; count < 15; ++count) {
    const auto [query, split] = generator.MakeQuery({kMidnight - 1h, kMidnight + 1h}, false);
    ASSERT_TRUE(SameAnswers(*recording, model, query, split));
  }
  check(*Must(OpenStoreSource(dir / "store")));
  const auto store = Must(OpenStore(dir / "store", {.clock = [] { return kMidnight + 24h; }}));
  for (const Batch& batch : FixtureBatches()) Must(store->Write(batch));
  Must(store->Compact());
  check(*store);
  // Rollups that are rebuilt from its samples agree with those.
  for (const std::string& name : Must(ListDirectory(dir / "store"))) {
    if (name.ends_with(".rollup")) std::filesystem::resize_file(dir / ("store/" + name), 10);
  }
  Must(store->Merge({}, {}));
  Must(store->Compact());
  check(*store);
}

}  // namespace
}  // namespace pilotlight::store
