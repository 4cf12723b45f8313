#pragma once

#include <atomic>

#include "store/clickhouse/schema.h"
#include "store/retention.h"

namespace pilotlight::store::clickhouse {

// The retention that is stored in the database, for all of its servers, and the deleting of what is
// past it. Safe from any thread.
class RetentionPolicy {
 public:
  explicit RetentionPolicy(const Schema& schema)
      : schema_(schema), clock_(schema.options().clock, schema.options().uptime) {}

  // Call first. Stores the retention of the options, if they have one.
  Result<> Open();
  // Takes up what another server has stored.
  Result<> Refresh(const std::stop_token& cancel);
  Result<> DropExpiredDays(const std::stop_token& cancel);

  // What is older has expired.
  Time Horizon() { return clock_.Horizon(retention_); }
  Result<> CheckAge(const Batch& batch, TimeRange extent);

 private:
  Result<> StoreRetention() const;
  Result<> RefileNames(std::uint32_t first_kept, const std::stop_token& cancel) const;

  const Schema& schema_;
  ExpiryClock clock_;
  std::atomic<Duration> retention_ = kForever;
};

}  // namespace pilotlight::store::clickhouse
