#pragma once

#include <atomic>

#include "store/clickhouse/schema.h"
#include "store/retention.h"

namespace pilotlight::store::clickhouse {

// The retention that is stored in the database, for all of its servers, and the deleting of what is
// past it. Servers that share a database need not share a clock, so nothing counts as expired until
// ClickHouse's clock agrees. Safe from any thread.
class RetentionPolicy {
 public:
  explicit RetentionPolicy(const Schema& schema)
      : schema_(schema), clock_(schema.options().clock, schema.options().uptime) {}

  // Call first. Stores the retention of the options, if they have one.
  Result<> Open();
  // Takes up what another server has stored, and ClickHouse's time.
  Result<> Refresh(const std::stop_token& cancel);
  Result<> DropExpiredDays(const std::stop_token& cancel);

  // What is older has expired.
  Time Horizon() { return Horizon(retention_); }
  Result<> CheckAge(const Batch& batch, TimeRange extent);

 private:
  Time Horizon(Duration retention);
  ExpiryClock DatabaseClock() const;
  Result<> ReadDatabaseTime(const std::stop_token& cancel);
  Result<> StoreRetention() const;
  Result<> RefileNames(std::uint32_t first_kept, const std::stop_token& cancel) const;

  const Schema& schema_;
  ExpiryClock clock_;
  std::atomic<Duration> retention_ = kForever;
  std::atomic<Time> database_time_;  // As last read.
};

}  // namespace pilotlight::store::clickhouse
