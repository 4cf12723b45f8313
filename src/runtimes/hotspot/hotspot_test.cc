#include "runtimes/hotspot/hotspot.h"

#include <gmock/gmock.h>

#include <random>

#include "runtimes/hotspot/allocations.h"
#include "runtimes/hotspot/compressed.h"
#include "runtimes/hotspot/frame_namer.h"
#include "runtimes/hotspot/instructions.h"
#include "runtimes/hotspot/locks.h"
#include "runtimes/hotspot/methods.h"
#include "runtimes/hotspot/stack_chunks.h"
#include "runtimes/testing/fake_jvm.h"

namespace pilotlight::hotspot {
namespace {

using namespace std::literals;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(HotSpot, NamesAFrameAndHandsBackAtTheCallStub) {
  FakeJvm jvm;
  const Instant time = Monotonic::now();
  EXPECT_THAT(jvm.Sample(time), ElementsAre("First.run"));
  EXPECT_EQ(jvm.cut, std::nullopt);
  jvm.reads = 0;
  EXPECT_THAT(jvm.Sample(time), ElementsAre("First.run"));
  EXPECT_EQ(jvm.reads, 0);
}

TEST(HotSpot, ReadsAgainWhatItWasMadeToDrop) {
  FakeJvm jvm;
  jvm.Sample(Monotonic::now());
  EXPECT_GT(jvm.runtime->CacheBytes(), 0);
  jvm.runtime->DropCaches();
  EXPECT_EQ(jvm.runtime->CacheBytes(), 0);
  EXPECT_THAT(jvm.Sample(Monotonic::now()), ElementsAre("First.run"));
}

TEST(HotSpot, NamesNothingWhileItIsUnclearWhichCodeRan) {
  FakeJvm jvm;
  jvm.Sample(Monotonic::now());
  const Instant unclear = Monotonic::now();
  jvm.Compile("Other", 2);
  jvm.PutWords(kUnloaded, {1});
  EXPECT_THAT(jvm.Sample(unclear), ElementsAre("[unknown Java code]"));
  EXPECT_THAT(jvm.Sample(Monotonic::now()), ElementsAre("Other.run"));
}

TEST(HotSpot, DistrustsCodeThatIsFirstSeenAfterAnUnloading) {
  FakeJvm jvm;
  jvm.bytes[kSegmentMap - kBase + 1] = '\xff';
  jvm.Sample(Monotonic::now());
  const Instant unclear = Monotonic::now();
  jvm.bytes[kSegmentMap - kBase + 1] = 0;
  jvm.PutWords(kUnloaded, {1});
  EXPECT_THAT(jvm.Sample(unclear), ElementsAre("[unknown Java code]"));
}

TEST(HotSpot, KeepsCheckingAClassThatLookedIntactAfterItWasUnloaded) {
  constexpr std::uint64_t kMethod = kBase + 0x100;
  FakeJvm jvm;
  const Layout layout = FakeJvm::MakeLayout();
  CacheValidator validator(layout, jvm);
  Methods methods(layout, jvm, validator);
  const auto holds = [&](Instant time) {
    validator.BeginSample(time, false);
    return methods.Find(kMethod) && validator.Validate();
  };
  EXPECT_TRUE(holds(Monotonic::now()));
  const Instant before_unloading = Monotonic::now();
  jvm.PutWords(kUnloaded, {1});
  EXPECT_TRUE(holds(before_unloading));
  jvm.Compile("Other", 2);
  EXPECT_FALSE(holds(Monotonic::now()));
}

TEST(HotSpot, NamesSurviveTheProcessButNotForLong) {
  FakeJvm jvm;
  jvm.Sample(Monotonic::now());
  jvm.bytes.clear();
  EXPECT_THAT(jvm.Sample(Monotonic::now()), ElementsAre("First.run"));
  EXPECT_THAT(jvm.Sample(Monotonic::now() + 1min), ElementsAre("[unknown Java code]"));
}

TEST(HotSpot, WalksThroughGarbage) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 3000; ++round) {
    FakeJvm jvm;
    for (int change = 0; change < 6; ++change) {
      const std::uint64_t start =
          std::array{kBase, kBase + 0x100, kCode, kCode + 0x200}[random() % 4];
      const std::array<std::uint64_t, 4> values{random(), random() % 512, random() % 512 << 32,
                                                kBase + random() % 0x4400};
      jvm.PutWords(start + random() % 32 * 4, {values[random() % 4]});
      ASSERT_LE(jvm.Sample(Monotonic::now()).size(), 6);
    }
  }
}

TEST(HotSpot, RefusesUnknownVersionsAndBuilds) {
  FakeJvm jvm;
  const VmTables tables{{"StubRoutines::_call_stub_return_address", kBase + 32},
                        {"AbstractInterpreter::_code", kBase + 40},
                        {"Abstract_VM_Version::_vm_major_version", kBase + 48}};
  EXPECT_EQ(ReadLayout(tables, jvm).error().code, ErrorCode::kUnavailable);
  jvm.PutWords(kBase + 32, {1, 1, 11});
  EXPECT_THAT(ReadLayout(tables, jvm).error().message, HasSubstr("version 11 is not known"));
  jvm.PutWords(kBase + 48, {21});
  EXPECT_THAT(ReadLayout(tables, jvm).error().message, HasSubstr("does not describe HeapBlock"));
}

TEST(HotSpot, ReadsBothCodingsOfNumbers) {
  EXPECT_EQ(CompressedStream("\xbf", false).Unsigned(), 191);
  EXPECT_EQ(CompressedStream("\xc1\x02", false).Unsigned(), 193 + 2 * 64);
  EXPECT_EQ(CompressedStream("\xc1\x02", true).Unsigned(), 192 + 64);
  EXPECT_EQ(CompressedStream("\x03", false).Signed(), -2);
  EXPECT_EQ(CompressedStream("\xc1", false).Unsigned(), std::nullopt);
  EXPECT_EQ(CompressedStream("\0"sv, true).Unsigned(), std::nullopt);
}

TEST(HotSpot, ReadsLineTables) {
  const LineTable table({"\xff\x00\x28\x21\xff\x08\x01\x00"sv, false});
  EXPECT_EQ(table.LineAt(3), 20);
  EXPECT_EQ(table.LineAt(4), 21);
  EXPECT_EQ(table.LineAt(9), 20);
}

TEST(HotSpot, KnowsProloguesAndEpilogues) {
  EXPECT_EQ(x86::ShapeAt("\x55", "\x48\x83\xec\x20"), FrameShape::kPushed);
  EXPECT_EQ(x86::ShapeAt("\x48\x83\xc4\x20", "\x5d"), FrameShape::kPushed);
  EXPECT_EQ(x86::ShapeAt("\x48\x83\xc4\x20\x5d", "\xe9"), FrameShape::kAbsent);
  EXPECT_EQ(x86::ShapeAt("\x8b\x46\x5d", "\xe9"), FrameShape::kBuilt);
  EXPECT_EQ(x86::ShapeAt("", ""), FrameShape::kBuilt);
}

TEST(HotSpot, KnowsProloguesAndEpiloguesOnArm64) {
  using enum FrameShape;
  // Probes the stack; builds a frame of 32 bytes; adds; leaves the frame; polls; returns.
  const auto code = std::to_array<std::uint32_t>(
      {0, 0, 0, 0xd14053e9, 0xf900013f, 0xd10083ff, 0xa9017bfd, 0x8b010000, 0xa9417bfd, 0x910083ff,
       0xf941a388, 0xeb2863ff, 0x54000048, 0xd65f03c0, 0, 0});
  const std::string_view bytes(reinterpret_cast<const char*>(code.data()), sizeof code);
  std::size_t at = kBytesBefore;
  for (const FrameShape shape : {kAbsent, kAbsent, kAbsent, kUnsaved, kBuilt, kBuilt, kUnsaved,
                                 kAbsent, kAbsent, kAbsent, kAbsent}) {
    EXPECT_EQ(arm64::ShapeAt(bytes.substr(at - kBytesBefore, kBytesBefore), bytes.substr(at)),
              shape)
        << at;
    at += 4;
  }
  EXPECT_EQ(arm64::Decode(bytes.substr(48), 100)->target, 108);
}

TEST(HotSpot, HiddenClassesLoseTheirAddresses) {
  EXPECT_EQ(ClassName("a/B$$Lambda+0x00007f0001000a08"), "a.B$$Lambda");
}

TEST(HotSpot, NamesTypesAsSourceCodeDoes) {
  EXPECT_EQ(TypeName("[[B"), "byte[][]");
  EXPECT_EQ(TypeName("[Ljava/util/Map$Entry;"), "java.util.Map$Entry[]");
  EXPECT_EQ(TypeName("B"), "B");
  EXPECT_EQ(TypeName("[["), "[][]");
}

TEST(HotSpot, CutsAFrozenStackOfGarbage) {
  FakeJvm jvm;
  const Layout layout = FakeJvm::MakeLayout();
  FrameNamer namer(layout, jvm);
  std::mt19937_64 random(1);
  for (int round = 0; round < 1000; ++round) {
    std::array<std::uint64_t, 16> words{};
    for (std::uint64_t& word : words) word = random() % 2 == 0 ? random() : kCode + random() % 1024;
    const StructCopy bytes(0, {reinterpret_cast<const char*>(words.data()), sizeof words});
    namer.Begin(Monotonic::now(), true);
    const auto steps = namer.Validated([&](CodeCache& code) {
      Steps walked;
      WalkFrozenStack({{{bytes, 1 << 20}}}, code, 100, walked);
      return walked;
    });
    ASSERT_TRUE(steps);
    ASSERT_NE(steps->cut, Cut::kWhole);
    namer.End();
  }
}

TEST(HotSpot, OnlyLocksCountAsLocks) {
  const auto name_of = [](std::string_view called) {
    const std::string locks = "java.util.concurrent.locks.";
    const std::vector<LineText> lines{{"Bank.transfer"},
                                      {locks + std::string(called)},
                                      {locks + "AbstractQueuedSynchronizer.acquire"},
                                      {locks + "LockSupport.park"},
                                      {"jdk.internal.misc.Unsafe.park"}};
    const Placement placement{0, std::make_shared<ManagedFrame>(kJavaLibrary, lines)};
    return LockNamer().Name({&placement, 1}, false);
  };
  EXPECT_EQ(name_of("ReentrantLock.lock"), "ReentrantLock in Bank.transfer");
  EXPECT_EQ(name_of("StampedLock.readLock"), "StampedLock in Bank.transfer");
  EXPECT_EQ(name_of("AbstractQueuedSynchronizer$ConditionObject.await"), "");
  EXPECT_EQ(name_of("AbstractQueuedSynchronizer.acquireSharedInterruptibly"), "");
}

}  // namespace
}  // namespace pilotlight::hotspot
