// The library is loaded beside libc's allocator here, not in front of it, and called directly.

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <thread>

#include "base/file.h"
#include "base/proc_fs.h"
#include "base/sanitizers.h"
#include "capture/batch/heap/allocation_stacks.h"
#include "capture/batch/heap/snapshot.h"
#include "capture/model/allocation.h"
#include "capture/sampling/heap_library.h"
#include "heap/random.h"

namespace pilotlight {
namespace {

constexpr std::string_view kNotSampled = "the library samples nothing beside a sanitizer";

RuntimeAddress AddressOf(const void* object) { return {reinterpret_cast<std::uintptr_t>(object)}; }

class HeapLibraryTest : public testing::Test {
 protected:
  void SetUp() override {
    const std::string program = ReadProcLink(getpid(), "exe");
    path_ = fmt::format("{}/{}", program.substr(0, program.rfind("/tests/")), heap::kLibraryName);
    setenv(heap::kIntervalVariable.data(), "4K", 1);
    void* library = dlopen(path_.c_str(), RTLD_NOW);
    ASSERT_NE(library, nullptr) << dlerror();
    malloc_ = reinterpret_cast<decltype(malloc_)>(dlsym(library, "malloc"));
    free_ = reinterpret_cast<decltype(free_)>(dlsym(library, "free"));
    const HeapLayout layout = FindHeapLayout(ReadFile(path_).value()).value();
    for (const CodeMapping& code : ParseCodeMappings(ReadProcFile(getpid(), "maps"))) {
      if (code.path != path_ || code.start.value == heap::kBreakpointAddress) continue;
      table_ = layout.TableIn(code.start, code.offset);
    }
  }

  Value LiveBytes() const {
    const HeapSnapshot snapshot = ReadHeapSnapshot(getpid(), table_).value();
    EXPECT_EQ(snapshot.dropped, 0U);
    Value live;
    for (const auto& block : snapshot.blocks) live += Allocation{block.info}.Bytes(block.bytes);
    return live;
  }

  // How many standard errors the live heap is off by, while `count` blocks are held.
  double ErrorWhileHolding(std::size_t count, std::size_t size) const {
    std::vector<void*> blocks(count);
    for (void*& block : blocks) block = malloc_(size);
    const Value live = LiveBytes();
    for (void* block : blocks) free_(block);
    return (static_cast<double>(live.sum) - count * size) / std::sqrt(live.variance);
  }

  std::string path_;
  void* (*malloc_)(std::size_t) = nullptr;
  void (*free_)(void*) = nullptr;
  RuntimeAddress table_;
};

TEST_F(HeapLibraryTest, EstimatesAreUnbiasedAndKnowTheirError) {
  if (kSanitized) GTEST_SKIP() << kNotSampled;
  constexpr int kRuns = 200;
  for (const auto& [count, size] : {std::pair{20'000, 48}, {1000, 1024}, {300, 6000}}) {
    double sum = 0;
    double squares = 0;
    for (int run = 0; run < kRuns; ++run) {
      const double error = ErrorWhileHolding(count, size);
      sum += error;
      squares += error * error;
    }
    EXPECT_NEAR(sum / kRuns, 0, 0.45) << size;
    EXPECT_NEAR(std::sqrt(squares / kRuns), 1, 0.3) << size;
  }
}

TEST_F(HeapLibraryTest, AHeapOfManyTimesTheTableIsStillCounted) {
  if (kSanitized) GTEST_SKIP() << kNotSampled;
  EXPECT_LT(std::abs(ErrorWhileHolding(40'000, 3000)), 6);
  EXPECT_EQ(LiveBytes().count, 0U);
}

TEST_F(HeapLibraryTest, ThreadsThatFreeEachOthersBlocksLeaveNothing) {
  if (kSanitized) GTEST_SKIP() << kNotSampled;
  std::array<std::atomic<void*>, 512> shared{};
  const auto trade = [&](unsigned seed) {
    std::minstd_rand random(seed);
    for (int step = 0; step < 50'000; ++step) {
      free_(shared[random() % shared.size()].exchange(malloc_(random() % 8192)));
    }
  };
  std::vector<std::jthread> threads;
  for (unsigned seed = 1; seed <= 4; ++seed) threads.emplace_back(trade, seed);
  threads.clear();
  for (void* block : shared) free_(block);
  EXPECT_EQ(LiveBytes().count, 0U);
}

TEST_F(HeapLibraryTest, OnlyAWholeSignpostAndMarkerAreAccepted) {
  std::string file = ReadFile(path_).value();
  const std::uint64_t marker = FindHeapLayout(file)->marker.value;
  for (std::size_t size = marker - sizeof(heap::MarkerHeader); size <= marker; ++size) {
    EXPECT_FALSE(FindHeapLayout(file.substr(0, size)));
  }
  file[marker] ^= 1;
  EXPECT_FALSE(FindHeapLayout(file));
}

TEST(HeapRandomTest, GapsAreExponential) {
  constexpr int kDraws = 100'000;
  constexpr double kMean = 1 << 19;
  heap::Random random;
  double sum = 0;
  int long_ones = 0;
  for (int info = 0; info < kDraws; ++info) {
    const std::uint64_t gap = random.Exponential(kMean);
    sum += gap;
    long_ones += gap > 3 * kMean;
  }
  EXPECT_NEAR(sum / kDraws / kMean, 1, 0.01);
  EXPECT_NEAR(1.0 * long_ones / kDraws, std::exp(-3), 0.003);
}

TEST(HeapSnapshotTest, ATableOfGarbageGivesBoundedAmounts) {
  std::vector<std::uint64_t> words(sizeof(heap::Table) / sizeof(std::uint64_t));
  std::mt19937_64 random(1);
  for (std::uint64_t& word : words) word = random() >> random() % 64;
  EXPECT_EQ(ReadHeapSnapshot(getpid(), AddressOf(words.data())).error().code, ErrorCode::kNotFound);
  EXPECT_EQ(ReadHeapSnapshot(getpid(), {8}).error().code, ErrorCode::kNotFound);

  words[0] = heap::Table::kMagic;
  words[1] = words[2] = UINT64_MAX;
  const HeapSnapshot snapshot = ReadHeapSnapshot(getpid(), AddressOf(words.data())).value();
  EXPECT_LT(snapshot.blocks.size(), sizeof(heap::Table) / sizeof(heap::Slot));
  for (const auto& block : snapshot.blocks) {
    const Value bytes = Allocation{block.info}.Bytes(block.bytes);
    ASSERT_TRUE(bytes.sum >= 0 && std::isfinite(bytes.variance) && bytes.variance >= 0);
  }
}

TEST(HeapOriginsTest, BlocksPassedOverForTheBudgetAreMadeUpFor) {
  constexpr std::uint32_t kKept = Allocation::kAllKept / 4;
  constexpr std::uint64_t kSize = 1 << 20;
  const auto process = std::make_shared<Process>();
  const auto stack = std::make_shared<RawStack>();
  AllocationStacks stacks;
  HeapSnapshot snapshot;
  // The first half is older than the capture.
  for (std::uint64_t id = 0; id < 2 * Allocation::kAllKept; ++id) {
    const Allocation allocation{{id, kSize, /*interval=*/1}, kKept};
    snapshot.blocks.push_back({allocation.info, kSize});
    if (id < Allocation::kAllKept || !allocation.is_kept()) continue;
    stacks.Remember({{.stack = stack, .allocation = allocation}, process, process->space});
  }
  const auto totals = stacks.SumByStack(snapshot, process, kKept);
  ASSERT_EQ(totals.size(), 2U);
  EXPECT_EQ(totals[0].sample.raw.stack->placeholder, kUnobservedAllocation);
  for (const AllocationStacks::LiveTotal& total : totals) {
    EXPECT_TRUE(total.bytes.sum == Allocation::kAllKept * kSize);
    EXPECT_TRUE(total.objects.sum == Allocation::kAllKept);
  }
}

}  // namespace
}  // namespace pilotlight
