#include <fcntl.h>
#include <sys/stat.h>

#include "base/base64.h"
#include "base/bytes.h"
#include "base/file.h"
#include "base/json_writer.h"
#include "base/testing/support.h"
#include "base/text.h"
#include "base/time.h"

namespace pilotlight {
namespace {

TEST(Time, ParsesAndFormatsDurations) {
  EXPECT_EQ(Must(ParseDuration("1h30m")), 90min);
  EXPECT_EQ(Must(ParseDuration("1.5s")), 1500ms);
  EXPECT_EQ(Must(ParseDuration("90d")), 90 * 24h);
  for (const char* bad : {"", "5", "s", "-1s", "1.2.3s", "5 s", "1y", "99999999999d"}) {
    EXPECT_TRUE(FailsWith(ParseDuration(bad), "like 30s")) << bad;
  }
  EXPECT_EQ(FormatDuration(250us), "250µs");
  EXPECT_EQ(FormatDuration(150s), "2m30s");
  EXPECT_EQ(FormatDuration(3599900ms), "60m");
}

TEST(Time, ReadsRfc3339WithAnyOffset) {
  const Time time = Must(ParseRfc3339("2026-03-01T13:30:00.25+01:30"));
  EXPECT_EQ(FormatRfc3339(time), "2026-03-01T12:00:00.25Z");
  EXPECT_EQ(Must(ParseRfc3339("2026-03-01 12:00:00.25z")), time);
  EXPECT_EQ(Must(ParseRfc3339("2026-02-28t23:00:00.25-13:00")), time);
  for (const char* bad :
       {"2026-02-30T00:00:00Z", "2026-03-01T12:00:00", "2026-03-01", "2026-03-01T24:00:00Z",
        "2026-03-01T12:00:00Zs", "9999-03-01T12:00:00Z"}) {
    EXPECT_FALSE(ParseRfc3339(bad)) << bad;
  }
}

TEST(Time, ResolvesWhatUsersWrite) {
  const Time now = TimeFromNanos(0) + 1000h;
  const Time start = now - 2h;
  const auto resolve = [&](const char* text) {
    return Must(TimeSpec::Parse(text)).Resolve(now, start);
  };
  EXPECT_EQ(resolve("15m"), now - 15min);
  EXPECT_EQ(resolve("+15s"), start + 15s);
  EXPECT_EQ(resolve("1700000000.5"), TimeFromNanos(1'700'000'000'500'000'000));
  EXPECT_TRUE(FailsWith(TimeSpec::Parse("yesterday"), "Unix seconds"));
}

TEST(Text, KeepsHostileBytesOffTheTerminal) {
  EXPECT_EQ(Printable("a\x1b[2J\xff你好\xc2\x9b"), "a\\x1b[2J\\xff你好\\xc2\\x9b");
  EXPECT_EQ(RepairUtf8("a\xc0\xafz"), "a\uFFFD\uFFFDz");
  EXPECT_FALSE(IsValidUtf8("\xed\xa0\x80"));
}

TEST(Base64, DecodesWithOrWithoutPadding) {
  EXPECT_EQ(DecodeBase64("dXNlcjpwYXNzIQ=="), "user:pass!");
  EXPECT_EQ(DecodeBase64("+/8"), "\xfb\xff");
  EXPECT_EQ(DecodeBase64(""), "");
  for (const char* bad : {"a b", "abcde", "ab\xff"})
    EXPECT_EQ(DecodeBase64(bad), std::nullopt) << bad;
}

TEST(Text, ParsesSizesAndShares) {
  EXPECT_EQ(Must(ParseBytes("64MB")), 64U << 20);
  EXPECT_EQ(Must(ParseBytes("1.5KiB")), 1536U);
  EXPECT_FALSE(ParseBytes("MB"));
  EXPECT_DOUBLE_EQ(Must(ParseShare("1%")), 0.01);
  EXPECT_TRUE(FailsWith(ParseShare("5"), "like 1%"));
}

TEST(JsonWriter, WritesWideNumbersAndAnyText) {
  JsonWriter json;
  json.BeginObject().Field("name", "</script>\"\xff").Field("none", std::optional<int>());
  json.Key("sums").BeginArray().WriteDecimal(Int128{1} << 70, 0).WriteDecimal(-50, 3);
  EXPECT_EQ(json.EndArray().EndObject().Take(),
            "{\"name\":\"\\u003c/script>\\\"\uFFFD\",\"none\":null,"
            "\"sums\":[1180591620717411303424,-0.05]}");
}

TEST(ByteReader, ReadsBackAndStopsAtTheEnd) {
  ByteWriter writer;
  writer.SignedVarint(-(Int128{1} << 100));
  writer.String("text");
  ByteReader whole(writer.bytes());
  EXPECT_TRUE(whole.SignedVarint() == -(Int128{1} << 100));
  EXPECT_EQ(whole.String(), "text");

  ByteReader cut(std::string_view(writer.bytes()).substr(0, writer.bytes().size() - 1));
  cut.SignedVarint();
  EXPECT_EQ(cut.String(), "");
  EXPECT_FALSE(cut.ok());
}

TEST(File, NoLinkLeadsOutOfARootAndNoPipeIsOpened) {
  const TempDir root;
  Must(WriteAll(Must(OpenFile(root / "passwd", O_WRONLY | O_CREAT)).get(), "inside"));
  std::filesystem::create_symlink("/../../passwd", root / "link");
  std::filesystem::create_symlink("/etc/passwd", root / "escape");
  ASSERT_EQ(mkfifo((root / "pipe").c_str(), 0600), 0);
  const UniqueFd fd = Must(OpenFile(root.path(), O_PATH));
  EXPECT_EQ(Must(ReadAll(Must(OpenInRoot(fd.get(), "/link")).get())), "inside");
  EXPECT_TRUE(FailsWith(OpenInRoot(fd.get(), "/escape"), "No such file"));
  EXPECT_TRUE(FailsWith(OpenInRoot(fd.get(), "/pipe"), "not a regular file"));
  EXPECT_TRUE(FailsWith(ReadFile(root / "passwd", 3), "longer than 3"));
}

}  // namespace
}  // namespace pilotlight
