#include <gtest/gtest.h>

#include <atomic>
#include <fstream>
#include <thread>

#include "base/testing/support.h"
#include "formats/compression.h"
#include "net/server.h"
#include "profile/batch_codec.h"
#include "profile/measures.h"
#include "profile/memory_store.h"
#include "profile/testing/folded.h"
#include "remote/deltas.h"
#include "remote/scraper.h"
#include "remote/send_queue.h"
#include "remote/spool.h"
#include "remote/wire.h"

namespace pilotlight {
namespace {

const Time kStart = TimeFromNanos(1'800'000'000'000'000'000);

Batch BatchOf(std::string_view type, const FoldedSums& sums) {
  Batch batch{.types = {*KnownType(type)}};
  for (const auto& [stack, sum] : sums) {
    batch.samples.push_back({.time = kStart,
                             .stack = AddFoldedStack(batch.dictionary, stack),
                             .value = Value::Ticks(sum, sum)});
  }
  return batch;
}

// A server that can be told to misbehave.
class SpoolTest : public testing::Test, public net::Service {
 protected:
  enum class Mode { kHealthy, kBehindBrokenProxy, kRejectingAll, kLosingAnswers };

  SpoolTest() { server->Start(*this); }

  std::optional<net::Response> CheckHead(const net::Request&) override { return std::nullopt; }
  net::Response Refuse(const net::Request&, const Error&) override { return {.status = 503}; }
  net::Response Handle(net::Request request) override {
    const Mode now = mode;
    ++requests;
    if (now == Mode::kBehindBrokenProxy) return net::Response::Of("text/html", "Bad Request", 400);
    if (request.body.size() > max_body) return net::Response::Of("text/html", "Too Large", 413);
    const auto bytes = Expand(request.body, SIZE_MAX);
    if (bytes && IsEncodedNames(*bytes)) {
      names_taken += Must(DecodeNames(*bytes)).addresses.size();
      return net::Response::Of(wire::kMediaType, "");
    }
    auto batch = bytes ? DecodeBatch(*bytes) : Fail(bytes.error());
    if (batch && batch->types.front().name == "disk") {
      return net::Response::Of("text/html", "Forbidden", 403);
    }
    if (now == Mode::kRejectingAll || !batch || batch->types.front().name == "faults") {
      return net::Response::Of(wire::kMediaType, "never", 422);
    }
    if (batch->id == Hash128{}) batch->id = Hash128::Of(request.headers.Get("idempotency-key"));
    Must(store.Write(*batch));
    return net::Response::Of(wire::kMediaType, "", now == Mode::kHealthy ? 200 : 503);
  }

  Result<std::unique_ptr<Sink>> Open() {
    return OpenSpool(Must(RemoteSink::Open(server->url().ToString(), {})), options);
  }
  void AwaitRequests(int count) {
    while (requests < count) std::this_thread::sleep_for(1ms);
  }
  // Each after the one before it has been stored.
  void WriteGoodBatches(Sink& spool, int count) {
    for (int written = 0; written < count; ++written) {
      const std::int64_t stored = Stored("cpu");
      Must(spool.Write(BatchOf("cpu", {{"main", 1}})));
      while (Stored("cpu") == stored) std::this_thread::sleep_for(1ms);
    }
  }
  std::int64_t Lost(std::string_view reason) {
    const auto totals =
        store.Totals({.type = std::string(measures::kLostSamples),
                      .selector = Must(Selector::Parse(fmt::format(R"({{reason="{}"}})", reason)))},
                     {});
    return totals ? static_cast<std::int64_t>(totals->Total().sum) : 0;
  }
  std::ptrdiff_t Files() const {
    return std::ranges::distance(std::filesystem::directory_iterator(options.directory));
  }
  std::int64_t Stored(std::string_view type) {
    const auto totals = store.Totals({.type = std::string(type)}, {});
    return totals ? static_cast<std::int64_t>(totals->Total().sum) : 0;
  }

  TempDir folder;
  SpoolOptions options{folder / "spool", 1 << 20, 1ms, 5ms, /*drain_timeout=*/60s};
  std::atomic<Mode> mode = Mode::kHealthy;
  std::atomic<int> requests = 0;
  std::atomic<std::size_t> max_body = SIZE_MAX;
  std::atomic<std::size_t> names_taken = 0;
  MemoryStore store;
  std::unique_ptr<net::Server> server = Must(net::Server::Bind({.endpoint = {"127.0.0.1", 0}}));
};

TEST_F(SpoolTest, KeepsBatchesAcrossAnOutageAndARestart) {
  mode = Mode::kBehindBrokenProxy;
  auto spool = Must(Open());
  EXPECT_TRUE(FailsWith(Open(), "another agent"));
  for (int count = 0; count < 3; ++count) Must(spool->Write(BatchOf("cpu", {{"main", 5}})));
  AwaitRequests(3);
  spool.reset();
  EXPECT_EQ(Stored("cpu"), 0);

  mode = Mode::kHealthy;
  Must(Open()).reset();
  EXPECT_EQ(Stored("cpu"), 15);
  EXPECT_TRUE(std::filesystem::is_empty(options.directory));
}

TEST_F(SpoolTest, ABatchWhoseAnswerWasLostCountsOnce) {
  mode = Mode::kLosingAnswers;
  auto spool = Must(Open());
  Must(spool->Write(BatchOf("cpu", {{"main", 5}})));
  AwaitRequests(3);
  mode = Mode::kHealthy;
  spool.reset();
  EXPECT_EQ(Stored("cpu"), 5);
}

TEST_F(SpoolTest, KeepsToItsCapAndAccountsForWhatItDrops) {
  mode = Mode::kBehindBrokenProxy;
  options.max_bytes = 6 * 4096;
  auto spool = Must(Open());
  for (int count = 0; count < 30; ++count) {
    Must(spool->Write(BatchOf("cpu", {{fmt::format("f{}", count), 5}})));
    EXPECT_LE(Files(), 6);
  }
  mode = Mode::kHealthy;
  spool.reset();
  EXPECT_TRUE(SumsByStack(Must(store.Merge({}, {}))).contains("f29"));
  EXPECT_EQ(Stored("cpu") + Lost("spool_full"), 150);
}

TEST_F(SpoolTest, ARefusedOrDamagedBatchHoldsUpNoOther) {
  std::filesystem::create_directory(options.directory);
  std::ofstream(options.directory + "/0000000000000000-key.batch") << "damaged";
  std::ofstream(options.directory + "/notes.txt") << "not ours";
  auto spool = Must(Open());
  Must(spool->Write(BatchOf("faults", {{"main", 7}})));
  for (int count = 0; count < 1000 && Files() > 1; ++count) {
    WriteGoodBatches(*spool, 1);
    std::this_thread::sleep_for(5ms);
  }
  spool.reset();
  EXPECT_EQ(Lost("rejected"), 7);
  EXPECT_TRUE(std::filesystem::exists(options.directory + "/notes.txt"));
}

TEST_F(SpoolTest, AServerThatRejectsEveryBatchCostsNone) {
  auto spool = Must(Open());
  WriteGoodBatches(*spool, 1);
  mode = Mode::kRejectingAll;
  for (int count = 0; count < 10; ++count) {
    Must(spool->Write(BatchOf("cpu", {{"main", 5}})));
    Must(spool->AddNames({"file", {{.address = 1}}}));  // These pass, which proves nothing.
    AwaitRequests(requests + 5);
  }
  mode = Mode::kHealthy;
  spool.reset();
  EXPECT_EQ(Stored("cpu"), 51);
  EXPECT_EQ(Files(), 0);
}

TEST_F(SpoolTest, ABatchThatAProxyRefusesIsSetAsideAndKept) {
  auto spool = Must(Open());
  Must(spool->Write(BatchOf("disk", {{"main", 7}})));
  AwaitRequests(1);
  WriteGoodBatches(*spool, 40);
  spool.reset();
  EXPECT_EQ(Files(), 1);
  EXPECT_EQ(Stored(measures::kLostSamples), 0);
}

TEST_F(SpoolTest, WhatIsTooLargeIsSplitAndArrivesWhole) {
  FoldedSums sums;
  Names names{"file"};
  for (std::uint64_t index = 1; index <= 1000; ++index) {
    sums[fmt::format("main;f{:x}", MixHash(1, index))] = 2;
    names.addresses.push_back({index, {{fmt::format("f{:x}", MixHash(2, index))}}});
  }
  max_body = 0;
  auto spool = Must(Open());
  Must(spool->Write(BatchOf("cpu", sums)));
  Must(spool->AddNames(names));
  AwaitRequests(20);
  max_body = 2000;
  spool.reset();
  EXPECT_EQ(SumsByStack(Must(store.Merge({}, {}))), sums);
  EXPECT_EQ(names_taken, 1000);
  EXPECT_EQ(Files(), 0);
}

TEST(SendQueue, AFailureIsAStrikeOnlyIfItRecursStraightAfterAPass) {
  SendQueue queue;
  const auto pass = [&queue] {
    queue.Add(9, false);
    queue.Passed(9);
  };
  for (const SendQueue::Position position : {1, 2, 3}) queue.Add(position, false);
  pass();
  for (const SendQueue::Position expected : {1, 3, 2, 3, 2, 1}) {
    ASSERT_EQ(queue.Next(), expected);
    EXPECT_EQ(queue.Failed(expected), 0);
  }
  queue.Passed(3);
  ASSERT_EQ(queue.Next(), 1);
  EXPECT_EQ(queue.Failed(1), 1);
  ASSERT_EQ(queue.Next(), 2);
  queue.Remove(2);
  EXPECT_EQ(queue.Next(), std::nullopt);

  pass();
  ASSERT_EQ(queue.Next(), 1);
  EXPECT_EQ(queue.Failed(1), 2);
  pass();
  EXPECT_EQ(queue.Next(), std::nullopt);
  pass();
  EXPECT_EQ(queue.Next(), 1);
}

TEST(SendQueue, NamesThatFailDoNotStarveBatches) {
  SendQueue queue;
  for (const SendQueue::Position position : {1, 2, 3}) queue.Add(position, position != 2);
  queue.Failed(1);
  EXPECT_EQ(queue.Next(), 2);
}

TEST(Deltas, CountsGrowthAcrossRestarts) {
  Deltas deltas;
  const auto apply = [&deltas](const FoldedSums& totals) {
    Batch batch = BatchOf("alloc", totals);
    deltas.Apply(batch, kStart);
    FoldedSums growth;
    for (const Sample& sample : batch.samples) {
      growth[FoldedStack(batch.dictionary, sample.stack)] = static_cast<int>(sample.value.sum);
    }
    return growth;
  };
  EXPECT_EQ(apply({{"a", 100}, {"b", 10}}), FoldedSums());
  EXPECT_EQ(apply({{"a", 130}, {"b", 10}, {"c", 1}}), (FoldedSums{{"a", 30}, {"c", 1}}));
  // The total has grown, but a stack is gone.
  EXPECT_EQ(apply({{"a", 500}, {"b", 20}}), (FoldedSums{{"a", 500}, {"b", 20}}));
  EXPECT_EQ(apply({{"a", 501}, {"b", 20}}), (FoldedSums{{"a", 1}}));
}

TEST(Deltas, LeavesSnapshotsAlone) {
  Batch batch = BatchOf("heap", {{"a", 100}});
  Deltas().Apply(batch, kStart);
  EXPECT_EQ(batch.samples.size(), 1);
}

TEST(ScrapeTarget, FindsTheDirectoryOfProfiles) {
  const auto described = [](const char* text) {
    const ScrapeTarget target = Must(ScrapeTarget::Parse(text));
    return fmt::format("{} {} {}", target.service, target.url.path, target.profile);
  };
  EXPECT_EQ(described("http://localhost:6060"), " /debug/pprof ");
  EXPECT_EQ(described("api=http://localhost/admin/pprof/?key=1"), "api /admin/pprof ");
  EXPECT_EQ(described("http://localhost/debug/pprof/allocs?gc=1"), " /debug/pprof heap");
  EXPECT_TRUE(FailsWith(ScrapeTarget::Parse("localhost:6060"), "http://"));
}

}  // namespace
}  // namespace pilotlight
