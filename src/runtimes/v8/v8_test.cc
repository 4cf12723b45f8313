#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "runtimes/testing/fake_v8.h"
#include "runtimes/v8/symbolizer.h"
#include "runtimes/v8/text.h"

namespace pilotlight::v8 {
namespace {

using namespace std::string_view_literals;

struct Reader {
  explicit Reader(const FakeProcess& process) : heap(process, process.layout) {}
  Symbolized Name(const RawFrame& raw) {
    return namer.Name(raw, FakeProcess::kBase, Monotonic::now());
  }

  Heap heap;
  Functions functions{heap, 0};
  Codes codes{heap, functions};
  WasmModules wasm{heap};
  Symbolizer namer{heap, functions, codes, wasm};
};

std::vector<LineText> LinesOf(const Symbolized& named) {
  return named.frame ? named.frame->lines : std::vector<LineText>{};
}

TEST(V8, NamesOptimisedCodeWithWhatItInlined) {
  const FakeProcess process;
  Reader reader(process);
  EXPECT_EQ(LinesOf(reader.Name(process.RawFrameAt(31))),
            (std::vector<LineText>{{"outer", "/a/b.js", 1, 1}}));
  EXPECT_EQ(LinesOf(reader.Name(process.RawFrameAt(32))),
            (std::vector<LineText>{{"outer", "/a/b.js", 2, 1}, {"inner", "/a/b.js", 5, 4}}));
}

TEST(V8, NamesNewAddressesOfKnownCodeAfterTheExit) {
  FakeProcess process;
  Reader reader(process);
  const RawFrame later = process.RawFrameAt(40);
  ASSERT_FALSE(reader.Name(process.RawFrameAt(8)).unread);
  process.words.clear();
  EXPECT_EQ(LinesOf(reader.Name(later)).size(), 2U);
}

TEST(V8, GivesNoNameIfAnotherFunctionTookTheAddress) {
  FakeProcess process;
  const RawFrame raw = process.RawFrameAt(40);
  process.Field(process.outer.shared, 56) = 3;
  const Symbolized named = Reader(process).Name(raw);
  EXPECT_TRUE(named.unread);
  EXPECT_EQ(named.frame, nullptr);
}

TEST(V8, GivesOnlyTheFunctionIfItsCodeWasReplaced) {
  FakeProcess process;
  const RawFrame raw = process.RawFrameAt(40);
  process.Field(process.code_start + 1, 40) = 0;
  const Symbolized named = Reader(process).Name(raw);
  EXPECT_TRUE(named.unread);
  EXPECT_EQ(LinesOf(named), (std::vector<LineText>{{"outer", "/a/b.js", 0, 1}}));
}

TEST(V8, SurvivesAHeapOfGarbage) {
  const FakeProcess intact;
  std::mt19937_64 random(8);  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose.
  const auto pointer = [&] {
    return FakeProcess::kBase + 8 * (random() % intact.words.size()) + 1;
  };
  int whole = 0;
  for (int round = 0; round < 5000; ++round) {
    FakeProcess process;
    for (int damage = 0; damage < 1 + round % 40; ++damage) {
      const std::array choices{random(), pointer(), Small(random() % 300), Small(random()),
                               intact.words[random() % intact.words.size()]};
      process.words[random() % process.words.size()] = choices.at(random() % choices.size());
    }
    Reader reader(process);
    whole += LinesOf(reader.Name(intact.RawFrameAt(40))).size() == 2 ? 1 : 0;
    for (const V8FrameKind kind : {kV8Compiled, kV8Interpreted, kV8Leaf}) {
      reader.Name({kind, pointer(), intact.outer, static_cast<std::uint32_t>(random())});
      reader.Name({kind, intact.code_start, {pointer(), 0}});
    }
    ReadText(reader.heap, pointer());
    reader.functions.IdentifyClosure(pointer());
    ASSERT_LT(reader.functions.MemoryBytes() + reader.codes.MemoryBytes(), 1U << 20);
  }
  // Both outcomes are common, so the damage neither missed nor stopped everything at the start.
  EXPECT_GT(whole, 250);
  EXPECT_LT(whole, 4750);
}

TEST(V8, FollowsATranslationThatRepeatsAnother) {
  Layout layout = TestLayout();
  layout.maglev = {"5333213432103311111111111111111101111121", 10, 12, 0};
  // Two interpreted frames with a value between. The second repeats all but the inner frame.
  const auto bytes =
      "\14\0\4\4\1\12\2\0\40\1\3\0\0"
      "\14\15\4\4\52\1\24\0\0"sv;
  using Frames = std::vector<MaglevPoints::Frame>;
  EXPECT_EQ(Translate(layout, bytes, 0), (Frames{{1, 5}, {0, -1}}));
  EXPECT_EQ(Translate(layout, bytes, 13), (Frames{{1, 5}, {0, 10}}));
  EXPECT_EQ(Translate(layout, bytes.substr(0, 20), 13), Frames{});

  std::mt19937_64 random(8);  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose.
  for (int round = 0; round < 20'000; ++round) {
    std::string damaged(bytes);
    for (int count = 0; count < 3; ++count)
      damaged[random() % damaged.size()] = static_cast<char>(random());
    EXPECT_LE(Translate(layout, damaged, 13).size(), damaged.size());
  }
}

TEST(V8, CountsLinesAsJavaScriptDoes) {
  LineTable lines;
  lines.Append("a\nb\r", false);
  lines.Append("\nc", false);
  lines.Append("\x28\x20z\0"sv, true);
  lines.Append(std::string(200'000, ' ') + "\nd", false);
  EXPECT_EQ(lines.LineAt(0), 1U);
  EXPECT_EQ(lines.LineAt(1), 1U);
  EXPECT_EQ(lines.LineAt(2), 2U);
  EXPECT_EQ(lines.LineAt(5), 3U);
  EXPECT_EQ(lines.LineAt(7), 4U);
  EXPECT_EQ(lines.LineAt(100'000), 4U);
  EXPECT_EQ(lines.LineAt(200'009), 5U);
  EXPECT_EQ(lines.LineAt(300'000), 0U);
}

TEST(V8, FollowsBaselineCodeThroughWideBytecodes) {
  const auto sizes = "\1\1\2\1\1\3\1\1\5"sv;
  const auto bytecode = "\2x\0\2xx\1\2xxxx\2x"sv;
  const auto find = [&](std::uint64_t offset) {
    return FindBytecodeOffset("\12\4\4\x80\1\4", bytecode, sizes, offset);
  };
  EXPECT_EQ(find(9), std::nullopt);
  EXPECT_EQ(find(10), 0U);
  EXPECT_EQ(find(14), 2U);
  EXPECT_EQ(find(145), 6U);
  EXPECT_EQ(find(146), 12U);
  EXPECT_EQ(find(150), std::nullopt);
}

}  // namespace
}  // namespace pilotlight::v8
