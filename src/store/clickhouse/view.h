#pragma once

#include <map>
#include <string>
#include <vector>

#include "store/clickhouse/runs.h"

namespace pilotlight::store::clickhouse {

// What the reads of one request see. ClickHouse has no transaction that spans statements, so each
// of them names the runs, and leaves out the batches that arrived since. Late names and expiry
// still show.
struct View {
  struct Day {
    Chain chain;
    // Of the batches that are in no run yet.
    TimeRange pending = TimeRange::None();
    Duration max_pending_span{};
  };

  Time horizon;  // What is older has expired.
  std::vector<ProfileType> types;
  std::map<std::uint32_t, Day> days;
  std::string visible;  // A condition on the rows of `samples`.

  // From the first to the last moment that has data.
  TimeRange Extent() const;
};

// It reads no sample, and of the batches only those of the last epochs.
Result<View> ReadView(const Schema& schema, Time horizon);

}  // namespace pilotlight::store::clickhouse
