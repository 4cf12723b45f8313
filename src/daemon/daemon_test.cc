#include <gtest/gtest.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <thread>

#include "base/testing/support.h"
#include "base/unique_fd.h"
#include "daemon/retry_buffer.h"
#include "daemon/watchdog.h"
#include "profile/batch_codec.h"
#include "profile/measures.h"
#include "profile/memory_store.h"
#include "profile/sink_socket.h"

namespace pilotlight {
namespace {

const Error kAway{ErrorCode::kUnavailable, "away"};
const Error kFull{ErrorCode::kUnavailable, "full", ENOSPC};

class FaultySink final : public Sink {
 public:
  Result<> Write(const Batch& batch) override {
    if (!faults.empty()) return NextFault();
    return store_.Write(batch);
  }
  Result<> AddNames(const Names&) override {
    if (!faults.empty()) return NextFault();
    ++names;
    return {};
  }
  std::int64_t Stored(std::string_view type = "cpu") {
    const auto totals = store_.Totals({.type = std::string(type)}, {});
    return totals ? static_cast<std::int64_t>(totals->Total().sum) : 0;
  }

  std::deque<Error> faults;  // For the next calls.
  int names = 0;

 private:
  Result<> NextFault() {
    const Error fault = faults.front();
    faults.pop_front();
    return Fail(fault);
  }

  MemoryStore store_;
};

std::string Ticks(int count) {
  return EncodeBatch({.types = {*KnownType("cpu")},
                      .samples = {{.time = Now(), .value = Value::Ticks(count, count)}}});
}

TEST(RetryBuffer, CarriesBatchesOverAnOutageUpToItsSize) {
  FaultySink sink;
  RetryBuffer buffer(sink, Ticks(1).size() * 5 / 2);
  for (int outage = 1; outage <= 2; ++outage) {
    sink.faults = {kAway, kAway, kAway};
    Must(buffer.Send(Ticks(1)));
    Must(buffer.Send(Ticks(2)));
    EXPECT_TRUE(FailsWith(buffer.Send(Ticks(4)), "away"));
    Must(buffer.Send(Ticks(8)));
    EXPECT_EQ(sink.Stored(), outage * 11);
  }
}

TEST(RetryBuffer, OnAFullDiskKeepsOnlyNames) {
  FaultySink sink;
  sink.faults = {kFull, kFull};
  {
    RetryBuffer buffer(sink);
    EXPECT_TRUE(FailsWith(buffer.Send(Ticks(1)), "full"));
    Must(buffer.Send(EncodeNames({"file"})));
  }
  EXPECT_EQ(sink.Stored(), 0);
  EXPECT_EQ(sink.names, 1);
}

TEST(RetryBuffer, CountsWhatIsRejectedAfterItWaited) {
  FaultySink sink;
  sink.faults = {kAway, {ErrorCode::kUsage, "too old"}};
  Must(RetryBuffer(sink).Send(Ticks(3)));
  EXPECT_EQ(sink.Stored(measures::kLostSamples), 3);
}

TEST(SinkSocket, AnErrorArrivesWhole) {
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
  FaultySink sink;
  sink.faults = {kFull};
  const std::jthread server([&sink, far = UniqueFd(ends[1])] {
    ServeRequests(far.get(), [&](std::string_view message) { return Deliver(message, sink); });
  });
  const UniqueFd near(ends[0]);
  const auto call = [&near](std::string_view message) {
    EXPECT_TRUE(SendRequest(near.get(), message));
    return ReceiveOutcome(near.get()).value_or(Fail("gone"));
  };
  const Result<> refused = call(Ticks(1));
  ASSERT_TRUE(FailsWith(refused, "full"));
  EXPECT_EQ(refused.error().code, ErrorCode::kUnavailable);
  EXPECT_EQ(refused.error().system_error, ENOSPC);
  EXPECT_FALSE(call("no message"));
  Must(call(Ticks(2)));
  EXPECT_EQ(sink.Stored(), 2);
}

TEST(WatchdogDeathTest, ExitsOnlyForDamageThatLasts) {
  const auto health = [checks = 0]() mutable -> Result<> {
    if (++checks < 30) return Fail(kFull);
    if (checks <= 60 && checks % 5 == 0) return {};
    return Fail(ErrorCode::kDamaged, "check {}", checks);
  };
  EXPECT_EXIT(ExitIfDamaged(health, 1ms).join(), testing::ExitedWithCode(1), "damaged: check 70");
}

}  // namespace
}  // namespace pilotlight
