#pragma once

#include <atomic>

#include "store/clickhouse/schema.h"
#include "store/retention.h"

namespace pilotlight::store::clickhouse {

// The retentions that are stored in the database, for all of its servers, and the deleting of whole
// days. Servers that share a database need not share a clock, so nothing counts as expired until
// ClickHouse's clock agrees. Safe from any thread.
class RetentionPolicy {
 public:
  explicit RetentionPolicy(const Schema& schema)
      : schema_(schema), clock_(schema.options().clock, schema.options().uptime) {}

  // Call first. Stores the retentions that the options have.
  Result<> Open();
  // Takes up what another server has stored, and ClickHouse's time.
  Result<> Refresh(const std::stop_token& cancel);
  Result<> DropExpiredDays(const std::stop_token& cancel);

  // What is older has expired.
  Time Horizon() { return Horizon(retention_); }
  // The same for single samples.
  Time SampleHorizon() { return Horizon(raw_retention_); }
  Duration raw_retention() const { return raw_retention_; }
  Result<> CheckAge(const Batch& batch, TimeRange extent);

 private:
  Time Horizon(Duration retention);
  ExpiryClock DatabaseClock() const;
  Result<> ReadDatabaseTime(const std::stop_token& cancel);
  // Stores `limit` unless it is the `stored` one.
  Result<> Store(const char* name, std::optional<Duration> stored, Duration limit) const;
  Result<> RefileNames(std::uint32_t first_kept, const std::stop_token& cancel) const;

  const Schema& schema_;
  ExpiryClock clock_;
  std::atomic<Duration> retention_ = kForever;
  std::atomic<Duration> raw_retention_ = kForever;
  std::atomic<Time> database_time_;  // As last read.
};

}  // namespace pilotlight::store::clickhouse
