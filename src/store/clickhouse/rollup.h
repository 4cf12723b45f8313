#pragma once

// Makes runs. Each is checked against its source before it goes live, so one that read from a
// replica that lacked rows, or wrote some twice, fails and changes no answer.

#include <set>
#include <span>

#include "store/clickhouse/runs.h"

namespace pilotlight::store::clickhouse {

// A batch's term of Run::batches, for its rows of kind kWatched.
inline constexpr std::string_view kBatchHash = "cityHash64(batch_low, batch_high)";

// From the samples. `run` has its day, its epochs and the `batches` that it must find.
Result<Run> RollUp(const Schema& schema, Run run, const std::stop_token& cancel);

// One run in place of a day's chain.
Result<Run> MergeRuns(const Schema& schema, std::span<const Run> chain, bool seal,
                      const std::stop_token& cancel);

// The ids of those that still add up to their checksum.
Result<std::set<std::uint64_t>> IntactRuns(const Schema& schema, std::span<const Run> runs,
                                           const std::stop_token& cancel);

}  // namespace pilotlight::store::clickhouse
