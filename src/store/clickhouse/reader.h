#pragma once

#include <memory>

#include "profile/source.h"
#include "store/clickhouse/schema.h"

namespace pilotlight::store::clickhouse {

// Answers from what is stored from `horizon` on. `schema` must outlive it.
std::shared_ptr<Source> OpenReader(const Schema& schema, Time horizon);

// The same, without the batches that arrive from now on. ClickHouse has no transaction that spans
// statements, so each of them leaves those batches out by id. Late names and expiry still show.
Result<std::shared_ptr<Source>> OpenSnapshot(const Schema& schema, Time horizon);

}  // namespace pilotlight::store::clickhouse
