#include "store/clickhouse/clickhouse_store.h"

#include "base/log.h"
#include "store/background.h"
#include "store/clickhouse/compactor.h"
#include "store/clickhouse/reader.h"
#include "store/clickhouse/retention_policy.h"
#include "store/clickhouse/runs.h"
#include "store/clickhouse/writer.h"

namespace pilotlight {
namespace store::clickhouse {
namespace {

constexpr Duration kProbePeriod = 3s;
constexpr Duration kProbeTimeout = 30s;
// A failed write counts against health until one succeeds, but not for ever: a load balancer sends
// none to a server that it takes for ill.
constexpr Duration kWriteFailureMemory = 30s;
// A batch's epoch ends; it is rolled up; its run is merged; queries finish; the rest is deleted.
constexpr int kEpochsToCompact = 5;

class ClickHouseStore final : public Store {
 public:
  explicit ClickHouseStore(Schema schema)
      : schema_(std::move(schema)), retention_(schema_), writer_(schema_, retention_) {}

  Result<> Start() {
    RETURN_IF_ERROR(retention_.Open());
    if (!schema_.options().background) return {};
    probed_at_ = Uptime();
    expirer_ = Repeat(1h, [this](auto& stop) { return retention_.DropExpiredDays(stop); });
    compactor_ =
        Repeat(1min, [this](auto& stop) { return CompactIfDue(schema_, retention_, stop); });
    watcher_ = Repeat(kProbePeriod, [this](const std::stop_token& stop) {
      schema_.connection().Watch(stop);
      return Result<>();
    });
    prober_ = Repeat(kProbePeriod, [this](const std::stop_token& stop) {
      NoteProbe(Probe(stop));
      return Result<>();
    });
    return {};
  }

  Result<> Write(const Batch& batch) override {
    const Result<bool> written = writer_.Write(batch);
    NoteWrite(written ? Result<>() : Fail(written.error()));
    return counter_.Count(batch, written);
  }
  Result<> AddNames(const Names& names) override {
    Result<> written = writer_.AddNames(names);
    NoteWrite(written);
    return written;
  }

  Result<std::shared_ptr<Source>> TakeSnapshot() override {
    return OpenSnapshot(schema_, retention_.Horizon());
  }
  Result<Catalog> Describe(const Query& query, bool with_labels) override {
    ASSIGN_OR_RETURN(const auto snapshot, TakeSnapshot());
    return snapshot->Describe(query, with_labels);
  }
  Result<Profile> Totals(const Query& query, const Split& split) override {
    ASSIGN_OR_RETURN(const auto snapshot, TakeSnapshot());
    return snapshot->Totals(query, split);
  }
  Result<Profile> Merge(const Query& query, const Split& split) override {
    ASSIGN_OR_RETURN(const auto snapshot, TakeSnapshot());
    return snapshot->Merge(query, split);
  }
  Result<Batch> Samples(const Query& query, std::size_t limit) override {
    ASSIGN_OR_RETURN(const auto snapshot, TakeSnapshot());
    return snapshot->Samples(query, limit);
  }

  StoreStats Stats() override { return counter_.Read(); }
  Result<> Compact() override {
    RETURN_IF_ERROR(retention_.DropExpiredDays({}));
    for (int step = 0; step < kEpochsToCompact; ++step)
      RETURN_IF_ERROR(CompactEpoch(schema_, retention_));
    return {};
  }

  Result<> Health() override {
    const std::scoped_lock lock(mutex_);
    RETURN_IF_ERROR(last_probe_);
    if (probed_at_ && Uptime() - *probed_at_ > kProbeTimeout) {
      return Fail(ErrorCode::kUnavailable, "ClickHouse at {} has not answered for {}",
                  schema_.connection().name(), FormatDuration(Uptime() - *probed_at_));
    }
    return Uptime() - written_at_ < kWriteFailureMemory ? last_write_ : Result<>();
  }

 private:
  // Reads what other servers may have changed, and so learns whether every shard answers.
  Result<> Probe(const std::stop_token& cancel) {
    RETURN_IF_ERROR(writer_.RefreshTypes(cancel));
    return retention_.Refresh(cancel);
  }

  void NoteProbe(Result<> probe) {
    if (!probe && probe.error().code == ErrorCode::kCancelled) return;
    if (schema_.connection().TakeMissedTable()) {
      LogWarning("ClickHouse has lost a table; creating it again, empty");
      probe = schema_.CreateMissingTables();
      if (probe) probe = WriteRolledUpUntil(schema_, 0);
      if (probe) probe = RetireLostRuns(schema_);
    }
    const std::scoped_lock lock(mutex_);
    if (last_probe_ && !probe) LogWarning("{}", probe.error().message);
    if (!last_probe_ && probe) LogInfo("ClickHouse answers again");
    last_probe_ = std::move(probe);
    probed_at_ = Uptime();
  }

  void NoteWrite(const Result<>& written) {
    const ErrorCode code = written ? ErrorCode::kFailed : written.error().code;
    if (code == ErrorCode::kUsage || code == ErrorCode::kBadData) return;
    const std::scoped_lock lock(mutex_);
    last_write_ = written;
    written_at_ = Uptime();
  }

  const Schema schema_;
  RetentionPolicy retention_;
  Writer writer_;
  WriteCounter counter_;
  std::mutex mutex_;
  Result<> last_probe_;
  std::optional<Duration> probed_at_;  // By Uptime, as the next.
  Result<> last_write_;
  Duration written_at_{};
  std::jthread expirer_;
  std::jthread compactor_;
  std::jthread watcher_;
  std::jthread prober_;
};

}  // namespace
}  // namespace store::clickhouse

Result<std::unique_ptr<Store>> OpenClickHouse(ClickHouseOptions options) {
  ASSIGN_OR_RETURN(auto schema, store::clickhouse::Schema::Open(std::move(options)));
  auto opened = std::make_unique<store::clickhouse::ClickHouseStore>(std::move(schema));
  RETURN_IF_ERROR(opened->Start());
  return opened;
}

}  // namespace pilotlight
