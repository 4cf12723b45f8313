#include "capture/runtimes/hotspot/hotspot.h"

#include <gmock/gmock.h>

#include <random>

#include "capture/runtimes/hotspot/compressed.h"
#include "capture/runtimes/hotspot/instructions.h"
#include "capture/runtimes/hotspot/locks.h"
#include "capture/runtimes/hotspot/methods.h"

namespace pilotlight::hotspot {
namespace {

using namespace std::literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::uint64_t kBase = 0x10000;
constexpr std::uint64_t kCode = kBase + 0x4000;
constexpr std::uint64_t kSegmentMap = kBase + 0x3000;
constexpr std::uint64_t kUnloaded = kBase + 8;
constexpr std::uint64_t kStack = 0x900000;
constexpr std::uint64_t kNativeCaller = 0x700000;

// A JVM with the call stub, and one compiled method at a time, always at the same addresses.
class FakeJvm final : public RuntimeHost, public ProcessMemory {
 public:
  FakeJvm() {
    PutBlob(kCode, "StubRoutines");
    Compile("First", 1);
  }

  static Layout MakeLayout() {
    return {.version = 17,
            .heaps = {{kCode, kCode + 0x400, kSegmentMap, 9}},
            .call_stub_return = kCode + 0x100,
            .codelet_queue = kBase + 16,
            .unloaded_classes = kUnloaded,
            .block = {8, 4},
            .blob = {0, 8, 12, 16},
            .nmethod = {96, 24, 32, 40, 48, 52, 56, 64, 72, 80, 88, 92},
            .pc_desc = {8, 0, 4},
            .method = {8},
            .const_method = {24, 0, 8, 12, 14, 16},
            .pool = {16, 0, 8},
            .klass = {0},
            .symbol = {0, 2}};
  }

  void Compile(std::string_view class_name, int compile_id) {
    constexpr std::uint64_t kMethod = kBase + 0x100;
    PutWords(kMethod, {0, kMethod + 16, kMethod + 64, 4, 1});     // And its ConstMethod.
    PutWords(kMethod + 64, {kMethod + 96, 0, 0, kMethod + 128});  // The constant pool.
    PutWords(kMethod + 96, {kMethod + 160});                      // The class.
    PutSymbol(kMethod + 128, "run");
    PutSymbol(kMethod + 160, class_name);
    constexpr std::uint64_t kBlob = kCode + 0x208;
    PutBlob(kBlob - 8, "nmethod");
    PutWords(kBlob + 16,
             {kBlob + 96, kMethod, static_cast<std::uint64_t>(compile_id), kBlob + 96, 0x1f0});
  }

  // The names in a sample of the compiled method.
  std::vector<std::string> Sample(Instant time) {
    const std::array<std::uint64_t, 6> words{0, 0, kStack + 32, kCode + 0x100, 0, kNativeCaller};
    RawStack stack;
    stack.managed = std::make_unique<ManagedParts>();
    stack.rest = std::make_unique<RawStack::Unfinished>(
        UnwindState{.pc = kCode + 0x300, .sp = kStack, .origin = kFrameInterrupted});
    stack.rest->copy.Append({kStack}, {reinterpret_cast<const char*>(words.data()), sizeof words});
    cut = runtime->Walk({stack, Space{}, 1, time});
    std::vector<std::string> names;
    for (const Placement& placement : stack.managed->placements) {
      if (placement.frame) names.push_back(placement.frame->lines.front().function);
    }
    return names;
  }

  void PutWords(std::uint64_t address, std::initializer_list<std::uint64_t> words) {
    std::memcpy(&bytes[address - kBase], words.begin(), 8 * words.size());
  }

  std::size_t ReadSome(std::uint64_t address, std::span<char> to) const override {
    ++reads;
    return address - kBase < bytes.size() ? bytes.copy(to.data(), to.size(), address - kBase) : 0;
  }
  int pid() const override { return 1; }
  const ProcessMemory& memory() const override { return *this; }
  void WatchOwnLocks() override {}
  void Hurry() override {}

  std::string bytes = std::string(0x4400, '\0');
  mutable int reads = 0;
  std::unique_ptr<Runtime> runtime = MakeRuntime(MakeLayout(), *this);
  std::optional<Cut> cut;

 private:
  void PublishBytes(NoteReader /*reader*/, std::string_view /*layout*/) override {}

  void PutSymbol(std::uint64_t address, std::string_view text) {
    bytes[address - kBase] = static_cast<char>(text.size());
    bytes.replace(address - kBase + 2, text.size(), text);
  }

  void PutBlob(std::uint64_t block, std::string_view name) {
    const std::uint64_t text = block - 0x2000;
    bytes.replace(text - kBase, name.size(), name);
    PutWords(block, {1ULL << 32, text, 4ULL << 32 | 0x1f8});
  }
};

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
  Freshness freshness(layout, jvm);
  Methods methods(layout, jvm, freshness);
  const auto holds = [&](Instant time) {
    freshness.BeginSample(time, false);
    return methods.Find(kMethod) && freshness.Confirm();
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
  EXPECT_EQ(ShapeAt("\x55", "\x48\x83\xec\x20"), FrameShape::kPushed);
  EXPECT_EQ(ShapeAt("\x48\x83\xc4\x20", "\x5d"), FrameShape::kPushed);
  EXPECT_EQ(ShapeAt("\x48\x83\xc4\x20\x5d", "\xe9"), FrameShape::kAbsent);
  EXPECT_EQ(ShapeAt("\x8b\x46\x5d", "\xe9"), FrameShape::kBuilt);
  EXPECT_EQ(ShapeAt("", ""), FrameShape::kBuilt);
}

TEST(HotSpot, HiddenClassesLoseTheirAddresses) {
  EXPECT_EQ(ClassName("a/B$$Lambda+0x00007f0001000a08"), "a.B$$Lambda");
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
