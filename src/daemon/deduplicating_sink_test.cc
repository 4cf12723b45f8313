#include "daemon/deduplicating_sink.h"

#include "base/testing/support.h"
#include "profile/capture_id.h"
#include "profile/labels.h"
#include "profile/measures.h"
#include "server/teams/scoped_store.h"

namespace pilotlight {
namespace {

class Deduplication : public testing::Test, public Sink {
 protected:
  Result<> Write(const Batch& batch) override {
    if (fails_) return Fail("the disk is full");
    for (const Sample& sample : batch.samples) {
      if (sample.type == 0) seconds_ += static_cast<double>(sample.value.sum) / 1e9;
    }
    return {};
  }
  Result<> AddNames(const Names& /*names*/) override { return {}; }

  // A batch of five seconds from `start`, in which a thread waited for five from `since`. Returns
  // how much of that was stored.
  double Stored(std::string_view capture, Duration start, std::string_view pid = "7",
                std::string_view type = "offcpu", std::optional<Duration> since = {}) {
    Batch batch{.range = {Time(start), Time(start + 5s)}};
    batch.samples = {
        {.time = Time(since.value_or(start)),
         .span = 5s,
         .type = batch.AddType(*KnownType(type)),
         .labels = batch.dictionary.AddLabels({{labels::kService, "api"}, {subject_, pid}}),
         .value = Value::Exact(5'000'000'000)},
        {.type = batch.AddType(*KnownType(measures::kMachineTime)),
         .labels = batch.dictionary.AddLabels({{labels::kCapture, capture}})}};
    EXPECT_EQ((team_ ? *team_ : sink_).Write(batch).has_value(), !fails_);
    return std::exchange(seconds_, 0);
  }

  bool fails_ = false;
  double seconds_ = 0;
  DeduplicatingSink sink_{*this};
  std::unique_ptr<Sink> team_;
  std::string_view subject_ = labels::kPid;
};

TEST_F(Deduplication, CountsAProcessOnceForEachTeam) {
  const auto stored = [this](std::string_view team, std::string_view capture) {
    team_ = ScopeSink(sink_, {{Matcher::Equal("team", team)}});
    return Stored(capture, 0s);
  };
  EXPECT_EQ(stored("ours", "m/a"), 5);
  EXPECT_EQ(stored("theirs", "m/b"), 5);
  EXPECT_EQ(stored("ours", "m/c"), 0);
}

TEST_F(Deduplication, CountsAPodsRequestOnce) {
  subject_ = "pod";
  EXPECT_EQ(Stored("m/a", 0s, "api-0", "__cpu_request"), 5);
  EXPECT_EQ(Stored("m/b", 0s, "api-0", "__cpu_request"), 0);
  EXPECT_EQ(Stored("m/b", 0s, "api-1", "__cpu_request"), 5);
}

TEST_F(Deduplication, CountsEachMomentOnce) {
  EXPECT_EQ(Stored("m/a", 0s), 5);
  EXPECT_EQ(Stored("m/b", 2s), 2);
  EXPECT_EQ(Stored("m/a", 5s), 3);
  // What is reported late belongs to the capture that had its time first.
  EXPECT_EQ(Stored("m/b", 7s, "7", "offcpu", 2s), 2);
  EXPECT_EQ(Stored("m/a", 10s, "7", "offcpu", 0s), 5);
}

TEST_F(Deduplication, KeepsWhatNoOtherCaptureStored) {
  EXPECT_EQ(Stored("m/a", 0s), 5);
  EXPECT_EQ(Stored("other/b", 0s), 5);
  EXPECT_EQ(Stored("", 0s), 5);
  EXPECT_EQ(Stored("m/b", 0s, "8"), 5);
  EXPECT_EQ(Stored("m/c", 0s, "7", "lock"), 5);
  fails_ = true;
  Stored("m/a", 5s);
  fails_ = false;
  EXPECT_EQ(Stored("m/d", 5s), 5);
}

}  // namespace
}  // namespace pilotlight
