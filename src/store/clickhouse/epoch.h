#pragma once

// Servers share no lock and no clock, but a counter. Each batch is stamped with its value, the
// epoch, which is raised every half hour. An epoch that ended a whole epoch ago gets no more
// batches, so any server that rolls it up sums the same ones.

#include "store/clickhouse/schema.h"

namespace pilotlight::store::clickhouse {

inline constexpr Duration kEpochLength = 30min;

struct Epoch {
  std::uint32_t number = 0;  // Zero is that of the batches of format 1.
  Time start;                // By ClickHouse's clock.
};

// Starts the first if there is none.
Result<Epoch> CurrentEpoch(const Schema& schema, const std::stop_token& cancel = {});
Result<Epoch> StartEpochAfter(const Schema& schema, Epoch last, const std::stop_token& cancel);

// The column `type` of a batch's row of kind kFiled. It sorts as the number does.
inline std::string EpochKey(std::uint32_t epoch) { return fmt::format("{:010}", epoch); }

}  // namespace pilotlight::store::clickhouse
