#include <filesystem>

#include "formats/compression.h"
#include "formats/decimal.h"
#include "formats/testing/exercise.h"
#include "formats/testing/imported.h"

namespace pilotlight {
namespace {

std::string Utf16(std::string_view ascii, bool big_endian) {
  std::string wide;
  for (const char c : ascii) wide += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return wide;
}

class EveryTextFormat : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Samples, EveryTextFormat,
                         testing::Values("app.folded", "app.perf.txt", "app.bpftrace.txt",
                                         "app.bcc.txt", "app.speedscope.json", "app.cpuprofile",
                                         "app.otlp.json"));

TEST_P(EveryTextFormat, ReadsTheSameHoweverItWasSaved) {
  const std::string clean = SampleFile(GetParam());
  const Imported expected = Import(clean);
  ASSERT_EQ(expected.report.skipped.count + expected.report.repaired.count, 0)
      << Warnings(expected);
  for (const std::string& variant :
       {"\xef\xbb\xbf" + clean, "\xff\xfe" + Utf16(clean, false), "\xfe\xff" + Utf16(clean, true),
        Replaced(clean, "\n", "\r\n"), Replaced(clean, "\n", "\r"), Replaced(clean, "\n", " \n\n"),
        Replaced(clean, "\t", "    "), Replaced(clean, "    ", "\t"),
        "\n\n# a comment 12\n" + clean, "Profile of the app\n" + clean, std::string(Trim(clean)),
        Gzip(clean), Gzip(clean.substr(0, 50)) + Gzip(clean.substr(50))}) {
    const Imported read = Import(variant);
    EXPECT_EQ(read.report.format, expected.report.format) << variant;
    EXPECT_EQ(Sums(read), Sums(expected)) << variant;
  }
}

TEST_P(EveryTextFormat, RefusesAFileCutInsideARecord) {
  const std::string clean = SampleFile(GetParam());
  EXPECT_TRUE(FailsWith(ImportProfile(clean.substr(0, clean.rfind("main") + 7)), "truncated"));
  const std::string gzip = Gzip(clean);
  EXPECT_TRUE(FailsWith(ImportProfile(gzip.substr(0, gzip.size() - 20)), "truncated"));
}

TEST_P(EveryTextFormat, RepairsInvalidUtf8AndSaysSo) {
  const std::string clean = SampleFile(GetParam());
  const Imported read = Import(Replaced(Replaced(clean, "main", "ma\xffin"), "parse", "p\xc3"));
  EXPECT_TRUE(IsSound(read.batch));
  EXPECT_EQ(Total(read), Total(Import(clean)));
  EXPECT_TRUE(Warnings(read).contains("invalid UTF-8"));
}

TEST(Import, RefusesWhatIsNoProfile) {
  EXPECT_TRUE(FailsWith(ImportProfile(" \n"), "empty"));
  for (const char* other :
       {"Dear reader,\nthis is chapter 1\nof a book.\n", R"({"name": "app"})", "1 2 3\n4 5 6\n",
        "\x7f"
        "ELF\2\1\1\3\4"}) {
    EXPECT_TRUE(FailsWith(ImportProfile(other), "not a profile")) << other;
  }
}

TEST(Import, NamesTheLimitThatWasPassed) {
  const std::string text = SampleFile("app.perf.txt");
  const auto with = [&](ReadLimits limits) {
    return ImportProfile(Gzip(text), {.limits = limits});
  };
  EXPECT_TRUE(FailsWith(with({.expanded_bytes = 100}), "expanded size"));
  EXPECT_TRUE(FailsWith(with({.memory_bytes = 100}), "memory"));
  EXPECT_TRUE(FailsWith(with({.stack_depth = 2}), "depth"));
  EXPECT_TRUE(FailsWith(with({.frames = 5}), "frames"));
  EXPECT_TRUE(FailsWith(with({.labels = 2}), "labels"));
  EXPECT_TRUE(FailsWith(with({.label_bytes = 8}), "length of a label"));
  EXPECT_EQ(with({.types = 2}).error().code, ErrorCode::kTooLarge);
}

TEST(Import, PlacesDataInTime) {
  using enum ReadOptions::TimeIs;
  const Time noon = Must(ParseRfc3339("2026-03-01T12:00:00Z"));
  const auto range = [&](const char* file, ReadOptions::TimeIs time_is) {
    return Import(SampleFile(file), {.time = noon, .time_is = time_is, .span = 10s}).batch.range;
  };
  EXPECT_EQ(range("app.folded", kEndIfUnknown), (TimeRange{noon - 10s, noon}));
  EXPECT_EQ(range("app.folded", kStartIfUnknown), (TimeRange{noon, noon + 10s}));
  EXPECT_EQ(range("app.perf.txt", kStartIfUnknown), (TimeRange{noon, noon + 2ms + 1ns}));
  EXPECT_EQ(ToNanos(range("app.otlp.json", kStartIfUnknown).from), 1'800'000'000'000'000'000);
  EXPECT_EQ(range("app.otlp.json", kStart), (TimeRange{noon, noon + 1s}));
}

TEST(Import, LaysLabelsOverAndUnderTheSamplesOwn) {
  const ReadOptions options{.labels = {{"pid", "1"}},
                            .default_labels = {{"tid", "2"}, {"zone", "a"}}};
  EXPECT_EQ(FirstLabels(Import(SampleFile("app.perf.txt"), options)),
            "pid=1 thread=Web Content 2 tid=1201 zone=a");
}

TEST(Import, SurvivesWhatTheFuzzerFound) {
  for (const char* folder : {"src/formats/testing/samples", "src/formats/testing/findings"}) {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      const std::string bytes = Must(ReadFile(entry.path()));
      for (const FuzzTarget& target : kFuzzTargets) {
        EXPECT_TRUE(Exercise(target, bytes)) << entry.path() << " as " << target.name;
      }
    }
  }
}

TEST(Decimal, IsExactToNinePlaces) {
  EXPECT_EQ(Decimal::Parse("-0.250"), (Decimal{-25, 2}));
  EXPECT_EQ(Decimal::Parse("1.5e+3"), (Decimal{1500}));
  EXPECT_EQ(Decimal::Parse("18446744073709551616"), (Decimal{Int128{1} << 64}));
  EXPECT_EQ(Decimal::Of(0.1 + 0.2), (Decimal{3, 1}));
  for (const char* bad : {"", ".", "-", "1e", "1e21", "12V.43", "nan", "0x10"}) {
    EXPECT_FALSE(Decimal::Parse(bad)) << bad;
  }
}

TEST(Folded, KeepsBlanksAndDigitsInNames) {
  const Imported read = Import("worker 1 5\nworker 1;#hidden\t7\n#hidden;a 2\n");
  EXPECT_EQ(Sums(read), (FoldedSums{{"worker 1", 5}, {"worker 1;#hidden", 7}, {"#hidden;a", 2}}));
  EXPECT_EQ(Total(read), Value::Ticks(14, 14));
}

TEST(Folded, ReadsTwoColumnsAsBeforeAndAfter) {
  const Imported read = Import("a;b 1 2\na 0 5\n");
  EXPECT_EQ(Sums(read, "before"), (FoldedSums{{"a;b", 1}}));
  EXPECT_EQ(Sums(read, "after"), (FoldedSums{{"a;b", 2}, {"a", 5}}));
}

TEST(Folded, ClaimsNoCountsForValuesThatCannotBeThem) {
  const Imported fractions = Import("a 1\nb 0.25\n");
  EXPECT_EQ(fractions.batch.types[0].scale, 2);
  EXPECT_EQ(Total(fractions), Value::Uncounted(125));
  EXPECT_EQ(Total(Import("a 5\nb -2\n")), Value::Uncounted(3));
  EXPECT_EQ(Total(Import("a 10101010\nb 20202020\n")), Value::Uncounted(30303030));
}

TEST(Folded, TellsWhereTheFirstBadLineWas) {
  const Imported read = Import("a;b 1\noops\na;c 2\na;d 1x\n");
  EXPECT_EQ(Total(read).sum, 3);
  EXPECT_EQ(Warnings(read), "skipped 2 records, the first at line 2: it does not end in a value");
}

TEST(Folded, PointsOutALineThatMayBeATitle) {
  EXPECT_TRUE(Warnings(Import("Profile of build 42\na;b 1\n")).contains("if it is a title"));
  EXPECT_EQ(Warnings(Import("main thread 42\nmain thread;b 1\n")), "");
}

TEST(Folded, RefusesALogWhoseLinesEndInNumbers) {
  for (
      const char* line : {
          R"(10.0.0.1 - - [01/Mar/2025:12:00:00 +0000] "GET / HTTP/1.1" 200 512)",
          R"log(::1 - - [01/Mar/2025:12:00:00 +0000] "GET /a;b HTTP/1.1" 200 5 "-" "Mozilla/5.0 (X11; Linux)" 0.003)log",
          "Mar  1 12:00:00 web1 sshd[812]: Connection closed by 10.0.0.2 port 52144",
          "2025-03-01T12:00:00Z main.go:41: done; rows 12",
          "2025/03/01 shop::Cart() took 12",
          "1740830400.123 TCP_MISS/200 512",
          "[   12.345678] usb 1-1: new device number 2",
          "INFO:root:flushed 12",
          "GET /cart 200 12",
          "finished the batch; rows written: 12",
      }) {
    const auto read = ImportProfile(fmt::format("{0}\n{0}\n", line), {});
    EXPECT_TRUE(!read && read.error().message.contains("like a log")) << line;
  }
}

TEST(Folded, ReadsStacksThatResembleALog) {
  for (const char* stack : {
           "unsigned long Hash<int, char>(int const&) const",
           "load all (shop/cart.py:12)",
           "G1 Conc Thread#0",
           "-[Cart add item:]",
           "C2 Compiler Thread 0;run",
           "2025-03-01 12:00:00;main;parse",
           "GET /cart;main;parse",
           "ERROR_handler",
       }) {
    EXPECT_EQ(Sums(Import(fmt::format("{} 5\n", stack))), (FoldedSums{{stack, 5}}));
  }
  EXPECT_EQ(Total(Import("# one value a line\nwait for the disk 5\n")).sum, 5);
}

TEST(Folded, ReadsAStackThirtyThousandDeep) {
  std::string stack = "root";
  for (int i = 1; i < 30'000; ++i) stack += ";recurse";
  EXPECT_EQ(Sums(Import(stack + " 3")), (FoldedSums{{stack, 3}}));
}

TEST(Folded, ReadsLinesWithoutValuesWhenAsked) {
  EXPECT_EQ(Sums(Import("a;b 2\na;b 2\n", {.format = InputFormat::kLines})),
            (FoldedSums{{"a;b 2", 2}}));
}

TEST(PerfScript, KeepsEventsApartAndCountsTheFirst) {
  const Imported read = Import(SampleFile("app.perf.txt"));
  EXPECT_EQ(Sums(read), (FoldedSums{{"main;read;vfs_read", 1},
                                    {"main;draw<int, char>(int)", 1},
                                    {"main;Lapp/Outer;::run;Lapp/Inner;::step", 1}}));
  EXPECT_EQ(Total(read, "cpu-clock:pppH"), Value::Ticks(3'000'000, 3));
  EXPECT_EQ(Sums(read, "page-faults"), (FoldedSums{{"main;libc.so.6", 400}}));
  EXPECT_EQ(Kinds(read, SamplesOf(read)[0]), "nnk");
  EXPECT_EQ(FirstLabels(read, "page-faults"), "pid=77 thread=dd tid=77");
}

TEST(PerfScript, ReadsAnyChoiceOfFields) {
  for (const char* heading :
       {"a 1: b 12 [003] 5.5: 7 cycles:", "a 1: b 12 5.5:", "a 1: b 12 [003] 7 cycles:",
        "a 1: b 12 K     5.5: 7 cycles:", "a 1: b 12 [003] U 5.5:",
        "a 1: b 12 [003] 5.5: sched:sched_switch: prev_comm=x prev_pid=3"}) {
    const Imported read = Import(fmt::format("{}\n\t1f leaf\n  leaf.c:3\n\t2f root\n\n", heading));
    EXPECT_EQ(Sums(read), (FoldedSums{{"root;leaf", 1}})) << heading;
    EXPECT_EQ(FirstLabels(read) + Warnings(read), "thread=a 1: b tid=12") << heading;
  }
  EXPECT_EQ(Sums(Import("   cc1 5 1.5: 9 cycles:  4010 f+0x1 (/cc1)\n   cc1 5 1.6: 9 cycles: \n")),
            (FoldedSums{{"f", 1}, {"", 1}}));
}

TEST(PerfScript, ReadsStacksUnderAnyHeadingOrNone) {
  for (const auto& [heading, labels] :
       std::map<std::string, std::string>{{"", ""},
                                          {"   1001001 ", ""},
                                          {"cpu-clock:u: ", ""},
                                          {"my app ", "thread=my app"},
                                          {"    app cycles: ", "thread=app"}}) {
    const std::string sample =
        fmt::format("{}\n\t{:16x} leaf\n\t{:16x} root\n insn: 48 89\n\n", heading, 0x1f, 0x2f);
    const Imported read = Import(sample + sample);
    EXPECT_EQ(Sums(read), (FoldedSums{{"root;leaf", 2}})) << heading;
    EXPECT_EQ(FirstLabels(read) + Warnings(read), labels) << heading;
  }
}

TEST(PerfScript, SkipsATitleAboveStacksWithoutHeadings) {
  const std::string stack = fmt::format("\n\t{:16x} leaf\n\t{:16x} root\n", 0x1f, 0x2f);
  const Imported read = Import("Profile of build 42" + stack + stack + stack);
  EXPECT_EQ(Sums(read), (FoldedSums{{"root;leaf", 3}}));
  EXPECT_EQ(Warnings(read), "skipped 1 record, at line 1: it is no sample and no frame");
}

TEST(PerfScript, ReadsSamplesOfOneLineWithAnyFields) {
  for (const char* heading : {"", "              cc ", "  123 ", "cycles:u: ", "5.500000: "}) {
    for (const char* end : {"", " (/app) insn: 48 89", "\n  leaf.c:3"}) {
      const std::string sample = fmt::format("{} {:16x} leaf{}\n", heading, 0x55de0f, end);
      const Imported read = Import(sample + sample);
      EXPECT_EQ(Sums(read), (FoldedSums{{"leaf", 2}})) << sample;
      EXPECT_EQ(Warnings(read), "") << sample;
    }
  }
}

TEST(PerfScript, TakesADeepStackIndentedBySpacesForOneSample) {
  std::string text = "app 12 cycles:\n";
  for (int i = 0; i < 20; ++i) text += fmt::format("    {:16x} f (/app)\n", 0x1f);
  EXPECT_EQ(Total(Import(text)).count, 1);
}

TEST(PerfScript, LosesOnlyTheSampleWhoseHeadingIsDamaged) {
  const std::string stack = fmt::format("\n\t{:16x} leaf (/a)\n\t{:16x} root (/a)\n\n", 0x1f, 0x2f);
  const std::string sample = "app 12 5.5: 7 cycles:" + stack;
  const Imported read = Import(sample + "ap?!" + stack + sample);
  EXPECT_EQ(Sums(read), (FoldedSums{{"root;leaf", 2}}));
  EXPECT_EQ(Warnings(read), "skipped 1 record, at line 5: its first line is damaged");
}

TEST(Speedscope, ReadsSampledAndEventedProfiles) {
  const Imported read = Import(SampleFile("app.speedscope.json"));
  EXPECT_EQ(Sums(read, "seconds"), (FoldedSums{{"main;parse", 2}, {"main", 1}}));
  EXPECT_EQ(Total(read, "seconds").count, 3);
  EXPECT_EQ(Sums(read, "milliseconds"), (FoldedSums{{"main;parse", 65}, {"main", 35}}));
  EXPECT_FALSE(Total(read, "milliseconds").has_counts());
}

TEST(Speedscope, KeepsASampleWhoseFrameIsMissing) {
  const Imported read = Import(Replaced(SampleFile("app.speedscope.json"), "[0]]", "[7]]"));
  EXPECT_EQ(Sums(read), (FoldedSums{{"main;parse", 2}, {"[unknown]", 1}}));
  EXPECT_TRUE(Warnings(read).starts_with("repaired 1 fault, at sample 3"));
}

TEST(CpuProfile, CountsSamplesAndTheTimeUntilTheNext) {
  const Imported read = Import(Replaced(SampleFile("app.cpuprofile"), "parse", R"(p\ud800)"));
  EXPECT_EQ(Sums(read),
            (FoldedSums{{"(anonymous app.js:1);p\uFFFD", 3}, {"(anonymous app.js:1)", 1}}));
  EXPECT_EQ(Sums(read, "time")["(anonymous app.js:1)"], 1'000'000);
}

TEST(CpuProfile, ReadsATreeThirtyThousandDeep) {
  constexpr int kDepth = 30'000;
  std::string text = R"({"samples":[30000],"head":)";
  for (int id = 1; id <= kDepth; ++id)
    text += fmt::format(R"({{"functionName":"f","id":{},"children":[)", id);
  for (int id = 1; id <= kDepth; ++id) text += "]}";
  const Imported read = Import(text + "}");
  EXPECT_EQ(Kinds(read, SamplesOf(read).at(0)), std::string(kDepth, 'm'));
}

TEST(OtlpJson, KeepsTimesAndTracesButNoCommandLine) {
  const Imported read = Import(SampleFile("app.otlp.json"), {.ticks_as_cpu = true});
  EXPECT_EQ(Sums(read, "cpu"), (FoldedSums{{"main;parse", 20'000'000}, {"main", 50'000'000}}));
  EXPECT_EQ(Total(read).count, 7);
  EXPECT_EQ(SamplesOf(read)[1].time - read.batch.range.from, 200ms);
  EXPECT_EQ(FirstLabels(read),
            "service_name=api span_id=a1a2a3a4a5a6a7a8 thread=worker 1 "
            "trace_id=0102030405060708090a0b0c0d0e0f10");
}

}  // namespace
}  // namespace pilotlight
