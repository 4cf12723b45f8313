#include "capture/waits/blame_ledger.h"

#include "base/testing/support.h"
#include "capture/waits/hook_policy.h"

namespace pilotlight {
namespace {

constexpr int kPid = 7;
constexpr std::uint64_t kFutex = 0x1000;
constexpr Instant kOrigin(1000s);

// Its stack is the one frame `code`.
AttributedSample SampleAt(int tid, std::uint64_t code, Duration start, Duration length) {
  RawSample raw{.time = kOrigin + start + length,
                .value = Value::Exact(length.count()),
                .earlier = length,
                .span = length,
                .pid = kPid,
                .tid = tid,
                .stack = std::make_shared<RawStack>()};
  raw.stack->user.push_back({code});
  return {std::move(raw)};
}

AttributedSample OnLock(AttributedSample sample, Duration since, bool ended = true) {
  sample.raw.wait = {.label = "lock", .futex = {kFutex}, .is_lock = true};
  sample.raw.wait->since = kOrigin + since;
  sample.raw.wait->ended = ended;
  sample.raw.wait->waiter_pid = kPid;
  return sample;
}

HolderSighting Sighting(std::uint64_t code, Duration time) {
  return {.lock = {kPid, kFutex, {}},
          .young_waiters = 1,
          .time = kOrigin + time,
          .holder = std::make_shared<const AttributedSample>(SampleAt(1, code, time, 0s))};
}

// Milliseconds of blame by the holder's frame, which is zero for an unknown one.
std::map<std::uint64_t, int> Flush(BlameLedger& ledger, Duration now) {
  std::map<std::uint64_t, int> blame;
  ledger.Flush(kOrigin + now, /*is_last=*/false, [&](const AttributedSample& sample) {
    const RawSample& raw = sample.raw;
    blame[raw.wait->holder_unknown ? 0 : raw.stack->user.front().value] +=
        static_cast<int>(raw.value.sum / 1'000'000);
  });
  return blame;
}

using BlameByFrame = std::map<std::uint64_t, int>;

TEST(BlameLedger, KeepsAStallsHolderApartFromThoseOfShortWaits) {
  BlameLedger ledger;
  ledger.AddWait(OnLock(SampleAt(2, 9, 0s, 2s), 0s));
  for (int look = 1; look < 20; ++look) ledger.AddSighting(Sighting(0xa, 100ms * look));
  for (int wait = 0; wait < 40; ++wait) {
    const Duration start = 3s + 20ms * wait;
    ledger.AddWait(OnLock(SampleAt(2, 9, start, 10ms), start));
    if (wait % 10 == 0) ledger.AddSighting(Sighting(wait == 0 ? 0xb : 0xc, start + 5ms));
  }
  EXPECT_EQ(Flush(ledger, 5s), (BlameByFrame{{0xa, 2000}, {0xb, 100}, {0xc, 300}}));
}

TEST(BlameLedger, WaitsForTheReleaseOfALockWithoutOwner) {
  BlameLedger ledger;
  ledger.AddWait(OnLock(SampleAt(2, 9, 1s, 4s), 1s, /*ended=*/false));
  EXPECT_EQ(Flush(ledger, 5s), BlameByFrame());

  // Thread 1 slept before it took the lock, and while it held it. Thread 2 then passed it on.
  ledger.AddActivity(SampleAt(1, 0xf, 0s, 900ms));
  ledger.AddActivity(SampleAt(1, 0xa, 5s, 1s));
  ledger.AddRelease(OnLock(SampleAt(1, 0xb, 1s, 5s), 1s));
  ledger.AddWait(OnLock(SampleAt(2, 9, 5s, 1s), 1s));
  ledger.AddRelease(OnLock(SampleAt(2, 0xc, 2s, 4s), 2s));
  ledger.AddWait(OnLock(SampleAt(3, 9, 2s, 4s), 2s));
  EXPECT_EQ(Flush(ledger, 10s), (BlameByFrame{{0xa, 9000}}));
}

TEST(BlameLedger, SaysSoWhenNoHolderWasSeen) {
  BlameLedger ledger;
  ledger.AddWait(OnLock(SampleAt(2, 9, 0s, 5s), 0s, /*ended=*/false));
  EXPECT_EQ(Flush(ledger, 5s), BlameByFrame());
  EXPECT_EQ(Flush(ledger, 65s), (BlameByFrame{{0, 5000}}));
}

TEST(HookPolicy, DetachesAboveItsBudgetAndAttachesWellBelow) {
  HookPolicy policy(0.01, 2);
  Instant now = kOrigin;
  std::array<std::uint64_t, 2> switches{};
  const auto second_with = [&](std::uint64_t count) {
    switches[0] += count;
    return policy.ShouldDetach(now += 1s, switches);
  };
  for (int second = 0; second < 20; ++second) EXPECT_FALSE(second_with(2900));
  EXPECT_FALSE(second_with(8000));
  EXPECT_TRUE(second_with(8000));

  std::uint64_t total = 0;
  for (int batch = 0; batch < 10; ++batch)
    EXPECT_FALSE(policy.ShouldAttach(now += 1s, total += 2000));
  for (int batch = 0; batch < 2; ++batch)
    EXPECT_FALSE(policy.ShouldAttach(now += 1s, total += 1000));
  EXPECT_TRUE(policy.ShouldAttach(now + 1s, total + 1000));
}

}  // namespace
}  // namespace pilotlight
