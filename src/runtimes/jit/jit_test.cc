#include <fcntl.h>
#include <gtest/gtest.h>

#include <random>

#include "base/bytes.h"
#include "base/file.h"
#include "base/testing/support.h"
#include "base/text.h"
#include "runtimes/jit/code_log.h"
#include "runtimes/jit/jit_dump.h"
#include "runtimes/jit/perf_map.h"

namespace pilotlight {
namespace {

class CodeLogTest : public testing::Test {
 protected:
  void Start(CodeLog::MakeFormat format) {
    writer_ = Must(OpenFile(dir_ / "log", O_WRONLY | O_CREAT | O_TRUNC | O_APPEND));
    log_.emplace(Must(OpenFile(dir_ / "log", O_RDONLY)), format);
  }
  void Write(std::string_view bytes) { Must(WriteAll(writer_.get(), bytes)); }

  // "name", or "name file:line".
  std::string At(std::uint64_t address, std::optional<Instant> time = {}) {
    const Instant now = Monotonic::now();
    while (!log_->CatchUp(time.value_or(now), now)) {
    }
    const auto frame = log_->FrameAt({address}, time.value_or(now));
    if (!frame) return "";
    const LineText& line = frame->lines.front();
    return line.line == 0 ? line.function
                          : fmt::format("{} {}:{}", line.function, line.file, line.line);
  }

  TempDir dir_;
  UniqueFd writer_;
  std::optional<CodeLog> log_;
};

// Times are counted from just before the test, in milliseconds.
struct Dump {
  Dump() { out.Fixed(std::array<std::uint32_t, 10>{0x4a695444, 1, 40}); }

  Instant At(int time) const { return start + time * 1ms; }
  void Record(std::uint32_t type, int time, const std::vector<std::uint64_t>& words,
              std::string_view rest = {}) {
    out.Fixed(type);
    out.Fixed<std::uint32_t>(16 + 8 * words.size() + rest.size());
    out.Fixed(At(time));
    for (const std::uint64_t word : words) out.Fixed(word);
    out.Append(rest);
  }
  void Load(int time, std::uint64_t address, std::uint64_t size, const std::string& name) {
    Record(0, time, {0, address, address, size, 0}, name + std::string(1 + size, '\0'));
  }
  void Lines(std::uint64_t address) {
    ByteWriter rows;
    for (const std::uint64_t row : {0, 1}) {
      rows.Fixed(std::array{address + 4 + 4 * row, 7 + row});
      rows.Append(std::string(row == 0 ? "a.js" : "\xff") + '\0');
    }
    Record(2, 0, {address, 2}, rows.bytes());
  }

  Instant start = Monotonic::now() - 1s;
  ByteWriter out;
};

TEST_F(CodeLogTest, ReadsAMapAsCompilersWriteIt) {
  Start(MakePerfMapFormat);
  Write(
      "\xef\xbb\xbf"
      "1000 10 plain name\n0x0000000000002000 0x10 padded\r\n\n# remark\n");
  Write("3000\t1F  tabbed \xff\n4000 10\n5000 0 empty\nffffffffffffffff 10 wraps\n");
  Write("6000 10 " + std::string(100'000, 'x') + "7000 10 inside\n8000 10 after\n");
  EXPECT_EQ(At(0x100f), "plain name");
  EXPECT_EQ(At(0x2000), "padded");
  EXPECT_EQ(At(0x301e), "tabbed \uFFFD");
  EXPECT_EQ(At(0x6000), std::string(LogFormat::kLongestName, 'x'));
  EXPECT_EQ(At(0x8000), "after");
  for (const int address : {0, 0xfff, 0x1010, 0x4000, 0x5000, 0x7000}) EXPECT_EQ(At(address), "");
}

TEST_F(CodeLogTest, EndsALineAtACarriageReturn) {
  Start(MakePerfMapFormat);
  Write("1000 10 first\r2000 10 second\r");
  EXPECT_EQ(At(0x1000), "first");
  EXPECT_EQ(At(0x2000), "second");
}

TEST_F(CodeLogTest, FollowsAMapThatGrowsOrIsWrittenAnew) {
  Start(MakePerfMapFormat);
  Write("1000 30 outer\n1010 10 unfinished");
  EXPECT_EQ(At(0x1010), "unfinished");
  const Instant before = Monotonic::now() - 1s;
  Write(" line\n");
  EXPECT_EQ(At(0x1010), "unfinished line");
  EXPECT_EQ(At(0x1010, before), "");
  EXPECT_EQ(At(0x1020, before), "outer");

  ASSERT_EQ(ftruncate(writer_.get(), 0), 0);
  Write("2000 10 another program, with a longer map than the first\n");
  EXPECT_EQ(At(0x1020), "");
  EXPECT_EQ(At(0x2000), "another program, with a longer map than the first");
}

TEST_F(CodeLogTest, TakesNoNameThatAFullBufferMayHaveCut) {
  Start(MakePerfMapFormat);
  Write(std::string(4096 - 11, '\n') + "1000 10 cut");
  EXPECT_EQ(At(0x1000), "");
}

TEST_F(CodeLogTest, ReadsOnlyTheEndOfAHugeMap) {
  Start(MakePerfMapFormat);
  Write("1000 10 first\n");
  ASSERT_EQ(ftruncate(writer_.get(), std::int64_t{1} << 36), 0);
  Write("\n2000 10 last\n");
  EXPECT_EQ(At(0x1000), "");
  EXPECT_EQ(At(0x2000), "last");
}

TEST_F(CodeLogTest, ADumpNamesCodeAsItWasAtTheTime) {
  Start(MakeJitDumpFormat);
  Dump dump;
  dump.Lines(0x1000);
  dump.Load(0, 0x1000, 16, "old");
  dump.Load(1, 0x100000, 100'000, "large");
  dump.Record(99, 2, {1, 2, 3});
  dump.Record(1, 10, {0, 0x2000, 0x1000, 0x2000, 16, 0});
  dump.Load(20, 0x1000, 16, "new");
  const std::string bytes = dump.out.Take();
  Write(bytes.substr(0, bytes.size() - 20));
  EXPECT_EQ(At(0x1000, dump.At(5)), "old");
  EXPECT_EQ(At(0x1007, dump.At(5)), "old a.js:7");
  EXPECT_EQ(At(0x1000, dump.At(15)), "");
  EXPECT_EQ(At(0x2008, dump.At(15)), "old a.js:8");
  EXPECT_EQ(At(0x1000), "");
  Write(bytes.substr(bytes.size() - 20));
  EXPECT_EQ(At(0x1007), "new");
  EXPECT_EQ(At(0x1007, dump.At(5)), "");
  EXPECT_EQ(At(0x100000), "large");
}

TEST_F(CodeLogTest, SurvivesDamage) {
  Dump dump;
  dump.Lines(0x1000);
  dump.Load(0, 0x1000, 16, "name");
  dump.Record(1, 10, {0, 0x1008, 0x1000, 0x1008, 16, 0});
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    std::string bytes = round % 2 == 0 ? dump.out.bytes() : "1000 10 a\n0x1008 ffffffff b\n";
    for (int edit = 0; edit < 3; ++edit) bytes[random() % bytes.size()] = random();
    Start(round % 2 == 0 ? MakeJitDumpFormat : MakePerfMapFormat);
    Write(bytes);
    EXPECT_TRUE(IsValidUtf8(At(0x100c)));
  }
}

TEST(CodeIndex, AgreesWithAPlainArray) {
  std::mt19937 random(1);
  std::vector<std::pair<std::uint64_t, std::uint64_t>> model(200'000);  // Record, and offset in it.
  CodeIndex index;
  for (std::uint64_t number = 1; number < 30'000; ++number) {
    const std::uint32_t size = 1 + random() % (number % 100 == 0 ? 500 : 20);
    const std::uint64_t start = random() % (model.size() - size);
    const std::uint64_t record = number % 10 == 0 ? 0 : number;
    index.Add({.start = start, .record = record, .size = size});
    for (std::uint64_t offset = 0; offset < size; ++offset)
      model[start + offset] = {record, offset};
  }
  for (std::uint64_t address = 0; address < model.size(); ++address) {
    const CodeIndex::Entry* entry = index.Find(address);
    ASSERT_EQ(entry == nullptr ? 0 : entry->record, model[address].first) << address;
    if (entry == nullptr) continue;
    ASSERT_EQ(address - entry->start + entry->skipped, model[address].second) << address;
  }
}

TEST(CodeIndex, ForgetsOldCodeThatIsNotInUse) {
  CodeIndex index;
  constexpr std::uint64_t kCount = 2 * CodeIndex::kMaxEntries;
  for (std::uint64_t number = 1; number <= kCount; ++number) {
    index.Add({.start = number, .record = number, .size = 1, .was_hit = number == 1});
  }
  EXPECT_LT(index.size(), CodeIndex::kMaxEntries * 11 / 10);
  EXPECT_NE(index.Find(1), nullptr);
  EXPECT_EQ(index.Find(2), nullptr);
  EXPECT_NE(index.Find(kCount), nullptr);
}

}  // namespace
}  // namespace pilotlight
