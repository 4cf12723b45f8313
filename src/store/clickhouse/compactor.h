#pragma once

#include "store/clickhouse/retention_policy.h"

namespace pilotlight::store::clickhouse {

// Ends the epoch, and rolls up those before it. Then it merges the runs of days that are over, and
// seals those past the raw retention. What that makes needless is deleted only after a whole epoch,
// since a query may still be reading it. Any number of servers may do this at once.
Result<> CompactEpoch(const Schema& schema, RetentionPolicy& retention,
                      const std::stop_token& cancel = {});

// The same if the epoch has lasted long enough, so the first server to ask does the work.
Result<> CompactIfDue(const Schema& schema, RetentionPolicy& retention,
                      const std::stop_token& cancel);

// Has the samples answer for the runs that have lost their rows, until they are rolled up again.
Result<> RetireLostRuns(const Schema& schema, const std::stop_token& cancel = {});

}  // namespace pilotlight::store::clickhouse
