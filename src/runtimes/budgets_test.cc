#include "runtimes/budgets.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include "runtimes/process_memory.h"

namespace pilotlight {
namespace {

TEST(TimeBudget, HoldsASlowProcessToItsShareAndForgivesAStop) {
  TimeBudget time_budget;
  time_budget.Charge(1min);
  EXPECT_FALSE(time_budget.is_spent());

  constexpr int kSamples = 10'000;
  Duration taken{};
  for (int sample = 0; sample < kSamples; ++sample) {
    time_budget.AddSample();
    if (time_budget.is_spent()) continue;
    time_budget.Charge(500ms);
    taken += 500ms;
  }
  EXPECT_GE(taken, kSamples * TimeBudget::kPerSample);
  EXPECT_LE(taken, kSamples * TimeBudget::kPerSample + TimeBudget::kMaxSaved);
}

struct FakeHolder final : CacheBudget::Holder {
  std::size_t CacheBytes() const override { return bytes; }
  void DropCaches() override { bytes = 0; }

  std::size_t bytes = 40;
};

TEST(CacheBudget, DropsTheCachesOfThoseSampledLongestAgo) {
  CacheBudget budget(100);
  std::vector<std::shared_ptr<FakeHolder>> holders;
  for (const Duration sampled : {2s, 1s, 3s, 4s}) {
    holders.push_back(std::make_shared<FakeHolder>());
    holders.back()->last_sampled = Instant(sampled);
    budget.Add(holders.back());
  }
  holders.pop_back();  // Its process has ended.
  budget.Enforce(Instant(5s));
  EXPECT_EQ(holders[0]->bytes, 40);
  EXPECT_EQ(holders[1]->bytes, 0);
  EXPECT_EQ(holders[2]->bytes, 40);
}

TEST(LiveMemory, LimitsLargeReadsForEachSample) {
  const std::string text(1 << 20, 'x');
  const auto address = reinterpret_cast<std::uint64_t>(text.data());
  LiveMemory memory(getpid());
  for (std::size_t read = 0; read < LiveMemory::kLargeBytesPerSample; read += text.size()) {
    ASSERT_TRUE(memory.Bytes(address, text.size()));
  }
  EXPECT_FALSE(memory.Bytes(address, text.size()));
  EXPECT_EQ(memory.Read<char>(address), 'x');
  memory.BeginSample(0);
  EXPECT_TRUE(memory.Bytes(address, text.size()));
}

}  // namespace
}  // namespace pilotlight
