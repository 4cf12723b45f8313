#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "base/bytes.h"
#include "formats/compression.h"
#include "formats/testing/imported.h"
#include "formats/write.h"

namespace pilotlight {
namespace {

using namespace std::string_literals;

std::string Varints(std::initializer_list<std::int64_t> numbers) {
  ByteWriter bytes;
  for (const std::int64_t number : numbers) bytes.Varint(static_cast<std::uint64_t>(number));
  return bytes.Take();
}

// Fields of a protobuf message.
std::string Int(int field, std::int64_t value) { return Varints({field << 3, value}); }
std::string Bytes(int field, const std::string& value) {
  return Varints({field << 3 | 2, std::ssize(value)}) + value;
}
std::string Strings(int field, std::initializer_list<const char*> texts) {
  std::string fields;
  for (const char* text : texts) fields += Bytes(field, text);
  return fields;
}

// A CPU profile whose strings are last, as Go writes them.
std::string Pprof(const std::string& records) {
  return Bytes(1, Int(1, 1) + Int(2, 2)) + Bytes(1, Int(1, 3) + Int(2, 4)) + records +
         Strings(6,
                 {"", "samples", "count", "cpu", "nanoseconds", "main", "leaf", "tag", "/bin/app"});
}
std::string Function(std::int64_t id, int name) { return Bytes(5, Int(1, id) + Int(2, name)); }
std::string Location(std::int64_t id, std::int64_t function) {
  return Bytes(4, Int(1, id) + Bytes(4, Int(1, function)));
}
std::string PprofSample(std::initializer_list<std::int64_t> stack,
                        std::initializer_list<std::int64_t> values) {
  return Bytes(2, Bytes(1, Varints(stack)) + Bytes(2, Varints(values)));
}

TEST(Pprof, TakesTrueCountsAndSparseIdsInAnyOrder) {
  const std::string unpacked =
      Bytes(2, Int(1, 0) + Int(1, 1L << 40) + Int(2, 3) + Int(2, 30) +
                   Bytes(3, Int(1, 7) + Int(3, 64)) + Bytes(3, Int(1, 7) + Int(2, 5)));
  const Imported read =
      Import(Pprof(unpacked + PprofSample({}, {1, 10}) + Function(9, 6) + Function(0, 5) +
                   Location(1L << 40, 0) + Location(0, 9) + Location(5, 9)));
  EXPECT_EQ(Sums(read), (FoldedSums{{"main;leaf", 30}, {"", 10}}));
  EXPECT_EQ(Total(read), Value::Ticks(40, 4));
  EXPECT_EQ(FirstLabels(read) + Warnings(read), "tag=64,main");
}

TEST(Pprof, LosesOnlyTheBadRecord) {
  const Imported read = Import(Pprof(Function(1, 5) + Location(1, 1) + Location(2, 77) +
                                     PprofSample({1}, {1}) + PprofSample({2, 1}, {1, 10}) +
                                     PprofSample({8}, {-1, -4}) + Bytes(2, "\x0a\x7f")));
  EXPECT_EQ(Sums(read), (FoldedSums{{"main;", 10}, {"[unknown]", -4}}));
  EXPECT_EQ(
      Warnings(read),
      "skipped 2 records, the first at sample 1: it does not have one value per sample type\n"
      "repaired 2 faults, the first at sample 2: it refers to a function that is not in the file");
}

TEST(Pprof, PairsFunctionsWithoutIdsWithTheirLocations) {
  EXPECT_EQ(Sums(Import(Pprof(Function(0, 5) + Function(0, 6) + Location(3, 3) + Location(4, 4) +
                              PprofSample({4, 3}, {1, 10})))),
            (FoldedSums{{"main;leaf", 10}}));
}

TEST(Pprof, KeepsFileAddressesButNoKernelAddress) {
  const Imported read =
      Import(Pprof(Bytes(3, Int(1, 1) + Int(2, 0x7f0000001000) + Int(4, 0x1000) + Int(5, 8)) +
                   Bytes(4, Int(1, 1) + Int(2, 1) + Int(3, 0x7f0000001234)) +
                   Bytes(4, Int(1, 2) + Int(3, -0x7f000000)) + PprofSample({2, 1}, {1, 10})));
  EXPECT_EQ(Sums(read), (FoldedSums{{"app+0x1234;[unknown]", 10}}));
  EXPECT_EQ(Kinds(read, SamplesOf(read)[0]), "xk");
}

TEST(Pprof, RefusesEveryTruncationAndJoinedFiles) {
  const std::string whole =
      Pprof(Int(9, 1) + Function(1, 8) + Location(1, 1) + PprofSample({1}, {1, 10}));
  for (std::size_t size = 6; size < whole.size(); ++size) {
    const auto read = ImportProfile(whole.substr(0, size));
    EXPECT_TRUE(FailsWith(read, "truncated")) << size;
  }
  EXPECT_TRUE(FailsWith(ImportProfile(Gzip(whole) + Gzip(whole)), "joined"));
}

// One stack, "main", and one attribute, tag=1.
std::string Otlp(const std::string& sample, bool with_stacks = true) {
  const std::string profile = Bytes(1, Int(1, 1) + Int(2, 2)) + Bytes(2, Int(1, 1) + sample);
  return Bytes(1, Bytes(2, Bytes(2, profile))) +
         Bytes(2, Strings(5, {"", "samples", "count", "main", "tag"}) + Bytes(3, "") +
                      Bytes(3, Int(1, 3)) + Bytes(2, "") + Bytes(2, Bytes(3, Int(1, 1))) +
                      Bytes(6, "") + Bytes(6, Int(1, 4) + Bytes(2, Int(3, 1))) +
                      (with_stacks ? Bytes(7, "") + Bytes(7, Bytes(1, "\1")) : ""));
}

TEST(Otlp, TellsTheLayoutsApart) {
  const std::string time = Bytes(5, "12345678");
  for (const std::string& labelled :
       {Bytes(2, "\7") + Bytes(3, "\1"), Bytes(2, "\1") + Bytes(4, "\7"), Int(2, 7) + Int(3, 1),
        Int(2, 1) + Int(4, 7)}) {
    const Imported read = Import(Otlp(labelled));
    EXPECT_EQ(Sums(read), (FoldedSums{{"main", 7}}));
    EXPECT_EQ(FirstLabels(read), "tag=1");
  }
  EXPECT_EQ(Total(Import(Otlp(Bytes(2, "\7") + time))).sum, 7);
  EXPECT_EQ(FirstLabels(Import(Otlp(Bytes(2, "\1")))), "");
  EXPECT_EQ(FirstLabels(Import(Otlp(Bytes(2, "\1") + time + time))), "tag=1");
}

TEST(Otlp, RefusesWhatItCannotTell) {
  EXPECT_TRUE(FailsWith(ImportProfile(Otlp(Bytes(2, "\1") + Bytes(5, "12345678"))), "ambiguous"));
  EXPECT_TRUE(
      FailsWith(ImportProfile(Otlp(Bytes(4, "\7"), /*with_stacks=*/false)), "older than OTLP 1.8"));
  const std::string whole = Otlp(Bytes(4, "\7"));
  EXPECT_TRUE(FailsWith(ImportProfile(whole.substr(0, whole.size() - 2)), "truncated"));
}

// app.jfr is the JDK's own recording of tests/workloads/Busy.java.
TEST(Protobuf, OtherMessagesAreNotOnlyCalledDamaged) {
  const std::string person = Bytes(1, "alice") + Bytes(2, Int(1, 1)) + Bytes(3, "x\0y"s);
  const std::string span = Bytes(1, std::string(16, '\0')) + Bytes(2, std::string(8, '\1'));
  const std::string traces = Bytes(1, Bytes(2, Bytes(2, span)));
  const std::string descriptor =
      Bytes(1, Bytes(1, "a.proto") + Bytes(2, "pkg") + Bytes(4, Bytes(2, Int(3, 1))));
  for (const std::string& other : {person, traces, descriptor}) {
    EXPECT_TRUE(FailsWith(ImportProfile(other), "not a profile"));
  }
}

TEST(Jfr, ReadsCpuAllocationsAndLocksOfEveryChunk) {
  const std::string bytes = Must(Expand(SampleFile("app.jfr.gz"), SIZE_MAX));
  const Imported once = Import(bytes);
  const auto heaviest = [&](std::string_view type) {
    const FoldedSums sums = Sums(once, type);
    return std::ranges::max_element(sums, {}, &FoldedSums::value_type::second)->first;
  };
  EXPECT_EQ(Warnings(once), "");
  EXPECT_TRUE(heaviest("samples").ends_with("Busy.compute")) << heaviest("samples");
  EXPECT_TRUE(heaviest("alloc").ends_with("Busy.allocate")) << heaviest("alloc");
  EXPECT_TRUE(heaviest("lock").ends_with("Busy.enter")) << heaviest("lock");
  EXPECT_TRUE(FirstLabels(once, "lock").starts_with("lock=java.lang.Object thread=waiter"));

  EXPECT_EQ(Total(Import(bytes + bytes)).count, 2 * Total(once).count);
  EXPECT_EQ(Total(Import(bytes, {.ticks_as_cpu = true}), "cpu").sum, Total(once).sum * 20'000'000);
  EXPECT_TRUE(FailsWith(ImportProfile(bytes.substr(0, bytes.size() - 1)), "truncated"));
}

TEST(Jfr, CountsDatadogsSamplesApart) {
  const std::string bytes = Must(Expand(SampleFile("app.jfr.gz"), SIZE_MAX));
  // A name of the same length leaves the file sound.
  const Imported read = Import(Replaced(bytes, "jdk.JavaMonitorEnter", "datadog.MethodSample"));
  EXPECT_EQ(Total(read, "datadog_wall_samples").sum, Total(Import(bytes), "lock").count);
  EXPECT_EQ(Sums(read), Sums(Import(bytes)));
}

// The JDK's events name no context, which reads as context 0.
TEST(Jfr, TakesLabelsFromTheAgentsSnapshot) {
  const std::string labels =
      Gzip(Bytes(1, Bytes(2, Bytes(1, Int(1, 1) + Int(2, 2)))) +
           Bytes(2, Int(1, 1) + Bytes(2, "profile_id")) + Bytes(2, Int(1, 2) + Bytes(2, "a1")));
  EXPECT_TRUE(FirstLabels(Import(SampleFile("app.jfr.gz"), {.jfr_labels = labels}))
                  .starts_with("span_id=a1 thread="));
}

TEST(PerfData, IsRefusedWhereNoBinariesMayBeRead) {
  EXPECT_TRUE(FailsWith(ImportProfile("PERFILE2"s + std::string(96, '\0')), "perf script"));
}

int Pick(int below) { return *rc::gen::resize(100, rc::gen::inRange(0, below)); }

// Any frame that a capture can give, with names that `alphabet` can spell.
FrameId AnyFrame(Dictionary& dictionary, const std::vector<std::string>& alphabet) {
  std::vector<Line> lines(Pick(3));
  for (Line& line : lines) {
    const std::string name =
        "f" + alphabet[Pick(alphabet.size())] + alphabet[Pick(alphabet.size())] + "x";
    line = {dictionary.AddString(name), dictionary.AddString("a.c"),
            static_cast<std::uint32_t>(Pick(9)), 1, &line != lines.data()};
  }
  if (Pick(4) == 0)
    return dictionary.AddFrame(
        {FrameKind::kKernel, dictionary.AddBinary("", "[kernel]"), 0, 0, lines});
  const std::uint64_t start = 0x1000 * (1 + Pick(3));
  return dictionary.AddFrame({FrameKind::kNative, dictionary.AddBinary("ab12", "/lib/libx.so"),
                              start + Pick(9), lines.empty() ? start : 0, lines});
}

Profile AnyProfile(const std::vector<std::string>& alphabet) {
  Profile profile{.type = *KnownType("cpu"), .range = {Time(1'800'000'000s), Time(1'800'000'010s)}};
  Dictionary& dictionary = profile.dictionary;
  for (int rows = 1 + Pick(12); rows > 0; --rows) {
    std::vector<FrameId> frames(Pick(5));
    for (FrameId& frame : frames) frame = AnyFrame(dictionary, alphabet);
    const bool traced = Pick(2) == 0;
    const LabelSetId labels =
        dictionary.AddLabels({{"service_name", alphabet[Pick(alphabet.size())]},
                              {"pid", Pick(2) == 0 ? "12" : "012"},
                              {"span_id", traced ? "00000000000000a1" : ""},
                              {"trace_id", traced ? "000000000000000000000000000000b2" : ""}});
    profile.rows.push_back({dictionary.AddStack({frames, static_cast<Cut>(Pick(kCutCount))}),
                            labels,
                            {},
                            Value::Ticks(Int128{1 + Pick(1000)} << Pick(40), 1 + Pick(50))});
  }
  return profile;
}

// All that is known of a stack and its labels.
std::string Spelled(const Dictionary& dictionary, StackId stack, LabelSetId labels) {
  std::string text =
      fmt::format("{} {}", LabelsText(dictionary, labels), CutReason(dictionary[stack].cut));
  for (const FrameId id : dictionary[stack].frames) {
    const Frame frame = dictionary[id];
    const Binary binary = dictionary[frame.binary];
    text += fmt::format("|{} {} {} {} {}", Index(frame.kind), dictionary[binary.file_id],
                        dictionary[binary.path], frame.address, frame.function_start);
    for (const Line& line : frame.lines) {
      text += fmt::format(" {} {}:{}:{} {}", dictionary[line.function], dictionary[line.file],
                          line.line, line.start_line, line.inlined);
    }
  }
  return text;
}

template <class Rows>
auto Details(const Dictionary& dictionary, const Rows& rows) {
  std::map<std::string, std::pair<std::int64_t, std::uint64_t>> details;
  for (const auto& row : rows) {
    auto& [sum, count] = details[Spelled(dictionary, row.stack, row.labels)];
    sum += static_cast<std::int64_t>(row.value.sum);
    count += row.value.count;
  }
  return details;
}

std::string Write(std::string_view format, const Profile& profile) {
  return Must(Must(OutputFormats().Named(format))->write(profile, {})).bytes;
}

Profile AsProfile(Imported imported) {
  Profile profile{.type = imported.batch.types.at(0),
                  .dictionary = std::move(imported.batch.dictionary)};
  for (const Sample& sample : imported.batch.samples)
    profile.rows.push_back({sample.stack, sample.labels, {}, sample.value});
  return profile;
}

const std::vector<std::string> kAnyText{"",  " ", ";",  "\n", "\"", "\\",
                                        "<", "é", "你", " 1", "#",  "\x1b"};

RC_GTEST_PROP(RoundTrip, PprofAndOtlpKeepEverything, ()) {
  const Profile profile = AnyProfile(kAnyText);
  for (const char* format : {"pprof", "otlp"}) {
    const Imported read = Import(Write(format, profile));
    RC_ASSERT(Warnings(read).empty());
    RC_ASSERT(read.batch.types.at(0) == profile.type && read.batch.range == profile.range);
    RC_ASSERT(Details(read.batch.dictionary, SamplesOf(read)) ==
              Details(profile.dictionary, profile.rows));
  }
}

RC_GTEST_PROP(RoundTrip, SpeedscopeKeepsNamesAndFractions, ()) {
  Profile profile = AnyProfile(kAnyText);
  profile.type.scale = Pick(3);
  profile.rows.push_back({AddFoldedStack(profile.dictionary, "odd"), {}, {}, Value::Uncounted(1)});
  const Imported read = Import(Write("speedscope", profile));
  RC_ASSERT(read.batch.types.at(0).unit == "nanoseconds" &&
            read.batch.types[0].scale == profile.type.scale);
  RC_ASSERT(Sums(read) == SumsByStack(profile));
}

RC_GTEST_PROP(RoundTrip, FoldedTextIsWrittenBackAsItWas, ()) {
  Profile profile = AnyProfile(kAnyText);
  profile.type.scale = Pick(4);
  const std::string text = Write("folded", profile);
  RC_ASSERT(Write("folded", AsProfile(Import(text))) == text);
}

RC_GTEST_PROP(RoundTrip, FoldedTextKeepsPlainNames, ()) {
  Profile profile{.type = {"samples", "count"}};
  const std::vector<std::string> names{"a", "b c", "worker 1", "#x", "12", "你"};
  for (int rows = 1 + Pick(4); rows > 0; --rows) {
    const std::string stack = "main;" + names[Pick(names.size())] + ";" + names[Pick(names.size())];
    profile.rows.push_back(
        {AddFoldedStack(profile.dictionary, stack), {}, {}, Value::Uncounted(1 + Pick(99))});
  }
  RC_ASSERT(Sums(Import(Write("folded", profile))) == SumsByStack(profile));
}

TEST(WholeValues, TurnFractionsOfTimeIntoNanosecondsAndRoundOthers) {
  Profile profile = AsProfile(Import("a 0.4\nb 0.4\nc 1.4\n"));
  const Exported rounded = Must(Must(OutputFormats().Named("pprof"))->write(profile, {}));
  EXPECT_EQ(Total(Import(rounded.bytes)).sum, 2);
  EXPECT_EQ(rounded.notes.size(), 1);
  profile.type.unit = "seconds";
  EXPECT_EQ(Total(Import(Write("otlp", profile))).sum, 2'200'000'000);
  profile.rows[0].value.sum = Int128{1} << 64;
  EXPECT_TRUE(FailsWith(Must(OutputFormats().Named("pprof"))->write(profile, {}), "64 bits"));
}

}  // namespace
}  // namespace pilotlight
