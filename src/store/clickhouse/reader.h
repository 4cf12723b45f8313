#pragma once

#include <memory>

#include "profile/source.h"
#include "store/clickhouse/schema.h"

namespace pilotlight::store::clickhouse {

// Answers from what is stored now, from `horizon` on. `schema` must outlive it.
Result<std::shared_ptr<Source>> OpenSnapshot(const Schema& schema, Time horizon);

}  // namespace pilotlight::store::clickhouse
