#pragma once

// Makes the tables, on one node or a cluster. docs/clickhouse.md describes them.

#include <string>

#include "store/clickhouse/connection.h"

namespace pilotlight::store::clickhouse {

// The columns that an insert into `samples` gives.
inline constexpr std::string_view kSampleColumns =
    "day, kind, type, service, time, span, batch_low, batch_high, position, scale, label_names,"
    " label_values, stack_low, stack_high, sum0, sum1, sum2, sum3, observations, variance, epoch";

// Creates those that are missing, brings those of format 1 up to date, and makes all of them sync
// what they acknowledge. `on_cluster` is " ON CLUSTER x", or empty to go to each node at hand. A
// replica that is away is left out. False if some table cannot be made to sync.
Result<bool> PrepareTables(const Connection& connection, const ClickHouseOptions& options,
                           const std::string& on_cluster);

}  // namespace pilotlight::store::clickhouse
