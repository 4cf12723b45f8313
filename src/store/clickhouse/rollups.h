#pragma once

// Hour and day rollups of the sums, for days that are over. Servers share no lock, so a rollup is
// never updated. A run writes rows under an id of its own, and then notes a checksum of the batches
// that the day had before it began. It counts only while the day still has that checksum: late data
// sends queries back to the samples until the next run.
//
// A run leaves out labels as store/rollup_rule.h says, and lists those with too many values in a
// row of tier 0. Queries for those read the samples.

#include <map>
#include <stop_token>

#include "store/clickhouse/schema.h"

namespace pilotlight::store::clickhouse {

using Runs = std::map<std::uint32_t, std::uint64_t>;  // By day.

// The rows of this tier say that samples with their labels covered `sum0` nanoseconds from `time`.
inline constexpr int kCoverageTier = 4;
// The condition under which a sum's span is part of Profile::covered.
std::string CountsAsCoverage(const ProfileType& type);

// The run that counts, for each day from `first_day` on that has one with all of `labels`, none of
// which is short-lived. `visible` is a View's.
Result<Runs> CurrentRuns(const Schema& schema, std::uint32_t first_day,
                         std::span<const std::string> labels, std::string_view visible,
                         const std::stop_token& cancel);

// Runs for each day that is over and has none that counts.
Result<> RollUpDays(const Schema& schema, Time horizon, const std::stop_token& cancel);

// The columns that a row of `samples` or `rollups` adds to a sum, and the sums of those.
inline constexpr std::string_view kValueColumns = "sum0, sum1, sum2, sum3, observations, variance";
inline constexpr std::string_view kValueSums =
    "sum(sum0), sum(sum1), sum(sum2), sum(sum3), sum(observations), sum(variance)";

// The two label columns, as `kept_names` and `kept_values`, with only the labels whose `name`
// passes the condition.
std::string KeptLabels(std::string_view condition);

}  // namespace pilotlight::store::clickhouse
