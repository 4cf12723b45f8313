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
  enum class Mood { kWell, kBehindBrokenProxy, kLosingAnswers };

  SpoolTest() { server->Start(*this); }

  std::optional<net::Response> Screen(const net::Request&) override { return std::nullopt; }
  net::Response Refuse(const net::Request&, const Error&) override { return {.status = 503}; }
  net::Response Handle(net::Request request) override {
    const Mood now = mood;
    ++requests;
    if (now == Mood::kBehindBrokenProxy) return net::Response::Of("text/html", "Bad Request", 400);
    const auto bytes = Expand(request.body, SIZE_MAX);
    auto batch = bytes ? DecodeBatch(*bytes) : Fail(bytes.error());
    if (!batch || batch->types.front().name == "faults") {
      return net::Response::Of(wire::kMediaType, "never", 422);
    }
    batch->id = Hash128::Of(request.headers.Get("idempotency-key"));
    Must(store.Write(*batch));
    return net::Response::Of(wire::kMediaType, "", now == Mood::kWell ? 200 : 503);
  }

  Result<std::unique_ptr<Sink>> Open() {
    return OpenSpool(Must(RemoteStore::Open(server->url().ToString(), {})), options);
  }
  void AwaitRequests(int count) {
    while (requests < count) std::this_thread::sleep_for(1ms);
  }
  std::int64_t Stored(std::string_view type) {
    const auto totals = store.Totals({.type = std::string(type)}, {});
    return totals ? static_cast<std::int64_t>(totals->Total().sum) : 0;
  }

  TempDir folder;
  SpoolOptions options{folder / "spool", 1 << 20, 1ms, 5ms, /*closing_time=*/60s};
  std::atomic<Mood> mood = Mood::kWell;
  std::atomic<int> requests = 0;
  MemoryStore store;
  std::unique_ptr<net::Server> server = Must(net::Server::Bind({.endpoint = {"127.0.0.1", 0}}));
};

TEST_F(SpoolTest, KeepsBatchesAcrossAnOutageAndARestart) {
  mood = Mood::kBehindBrokenProxy;
  auto spool = Must(Open());
  EXPECT_TRUE(FailsWith(Open(), "another agent"));
  for (int count = 0; count < 3; ++count) Must(spool->Write(BatchOf("cpu", {{"main", 5}})));
  AwaitRequests(3);
  spool.reset();
  EXPECT_EQ(Stored("cpu"), 0);

  mood = Mood::kWell;
  Must(Open()).reset();
  EXPECT_EQ(Stored("cpu"), 15);
  EXPECT_TRUE(std::filesystem::is_empty(options.directory));
}

TEST_F(SpoolTest, ABatchWhoseAnswerWasLostCountsOnce) {
  mood = Mood::kLosingAnswers;
  auto spool = Must(Open());
  Must(spool->Write(BatchOf("cpu", {{"main", 5}})));
  AwaitRequests(3);
  mood = Mood::kWell;
  spool.reset();
  EXPECT_EQ(Stored("cpu"), 5);
}

TEST_F(SpoolTest, KeepsToItsCapAndAccountsForWhatItDrops) {
  mood = Mood::kBehindBrokenProxy;
  options.max_bytes = 6 * 4096;
  auto spool = Must(Open());
  for (int count = 0; count < 30; ++count) {
    Must(spool->Write(BatchOf("cpu", {{fmt::format("f{}", count), 5}})));
    const std::filesystem::directory_iterator files(options.directory);
    EXPECT_LE(std::distance(begin(files), end(files)), 6);
  }
  mood = Mood::kWell;
  spool.reset();
  EXPECT_TRUE(SumsByStack(Must(store.Merge({}, {}))).contains("f29"));
  EXPECT_EQ(Stored("cpu") + Stored(measures::kLostSamples), 150);
}

TEST_F(SpoolTest, ARefusedOrDamagedBatchHoldsUpNoOther) {
  std::filesystem::create_directory(options.directory);
  std::ofstream(options.directory + "/0000000000000000-key.batch") << "damaged";
  std::ofstream(options.directory + "/notes.txt") << "not ours";
  auto spool = Must(Open());
  Must(spool->Write(BatchOf("faults", {{"main", 7}})));
  Must(spool->Write(BatchOf("cpu", {{"main", 5}})));
  spool.reset();
  EXPECT_EQ(Stored("cpu"), 5);
  EXPECT_EQ(Stored(measures::kLostSamples), 7);
  EXPECT_TRUE(std::filesystem::exists(options.directory + "/notes.txt"));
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
